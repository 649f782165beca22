# Comments on each pull request with what its Helm upgrade would delete, and fails if data would be lost.
# It expects a scheduled workflow snapshot.yaml on the default branch, which runs `lastrites snapshot -o cluster.json` and
# uploads that file as the artifact `cluster`. The repository variable LASTRITES_PACKAGE is what you pass to `npm install`.
name: deletions
on: pull_request
permissions:
  actions: read
  contents: read
  pull-requests: write
jobs:
  plan:
    runs-on: ubuntu-latest
    defaults:
      run:
        # This turns on pipefail, without which tee would hide the exit code.
        shell: bash
    env:
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: npm install -g "$PACKAGE"
        env:
          PACKAGE: ${{ vars.LASTRITES_PACKAGE }}
      - name: Fetch the newest snapshot
        run: |
          run=$(gh run list --workflow snapshot.yaml --branch "$BRANCH" --event schedule --status success --limit 1 --json databaseId --jq '.[0].databaseId')
          gh run download "$run" --name cluster --dir "$RUNNER_TEMP"
        env:
          BRANCH: ${{ github.event.repository.default_branch }}
          GH_TOKEN: ${{ github.token }}
      - name: Plan
        run: |
          helm template shop ./chart -n shop > new.yaml
          lastrites plan --release shop -n shop --after new.yaml --from "$RUNNER_TEMP/cluster.json" \
            --fail-on data-loss,broken,unread -o markdown | tee plan.md "$GITHUB_STEP_SUMMARY"
      - name: Comment
        # A pull request from a fork may not comment. Its plan is in the job's summary.
        if: ${{ !cancelled() && !github.event.pull_request.head.repo.fork }}
        run: |
          if [ -s plan.md ]; then gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none; fi
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}

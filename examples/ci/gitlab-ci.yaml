# Comments on each merge request with what Flux would delete, and fails if data would be lost.
# It expects a job `snapshot` on the default branch, which runs `lastrites snapshot -o cluster.json` and keeps that file as an
# artifact. TOOLS_IMAGE has Node.js, kustomize and curl. LASTRITES_PACKAGE is what you pass to `npm install`.
# COMMENT_TOKEN is a project access token with the role Reporter and the scope api.
deletions:
  image: $TOOLS_IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - npm install -g "$LASTRITES_PACKAGE"
    - >
      curl --fail --location --header "PRIVATE-TOKEN: $COMMENT_TOKEN" --output cluster.json
      "$CI_API_V4_URL/projects/$CI_PROJECT_ID/jobs/artifacts/$CI_DEFAULT_BRANCH/raw/cluster.json?job=snapshot"
    - kustomize build apps/prod > new.yaml
    - >
      lastrites plan kustomization/apps -n flux-system --after new.yaml --from cluster.json
      --fail-on data-loss,broken,unread -o markdown > plan.md
  after_script:
    - >
      test ! -s plan.md || curl --fail --header "PRIVATE-TOKEN: $COMMENT_TOKEN" --data-urlencode body@plan.md
      "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"

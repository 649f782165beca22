import k8sOperator from "@dot-i/k8s-operator";

const { GROUP, FINALIZER } = process.env;

class Guard extends k8sOperator.default {
  async init() {
    await this.watchResource(GROUP, "v1", "apps", (event) =>
      this.handleResourceFinalizer(event, FINALIZER, async () => {}),
    );
  }
}

await new Guard().start();

import type { Client } from "./client.ts";

interface Access {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

/** Asks the server whether the client's user may do this. */
export async function isAllowed(client: Client, resourceAttributes: Access, signal?: AbortSignal): Promise<boolean> {
  const body = { apiVersion: "authorization.k8s.io/v1", kind: "SelfSubjectAccessReview", spec: { resourceAttributes } };
  const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
  const { status } = await client.request<{ status?: { allowed?: boolean } }>("POST", path, { body, signal });
  return status?.allowed === true;
}

import { hasStatus } from "./errors.ts";

export interface ListPage {
  metadata?: { continue?: string; resourceVersion?: string };
}

/** A list that is always slower than the server's compaction would otherwise never end. */
const MAX_RESTARTS = 2;

/**
 * Reads a list page by page, and returns its resource version. When the continue token expires, it calls `onRestart`
 * and reads again from the first page, so that the pages after the last restart are all from one moment.
 */
export async function readPages<Page extends ListPage>(
  getPage: (continueToken: string | undefined) => Promise<Page>,
  onPage: (page: Page) => void,
  onRestart: () => void,
): Promise<string> {
  for (let token: string | undefined, restarts = 0; ;) {
    const page = await getPage(token).catch((error: unknown) => {
      if (!token || !hasStatus(error, 410) || restarts++ >= MAX_RESTARTS) throw error;
    });
    if (page) onPage(page);
    else onRestart();
    token = page?.metadata?.continue;
    if (page && !token) return page.metadata?.resourceVersion ?? "";
  }
}

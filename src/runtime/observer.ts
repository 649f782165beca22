/** Callbacks for recording metrics in a system of your choice. Each call must be quick. */
export interface Observer {
  /** A key joined a controller's queue, in which `depth` keys now wait. */
  queued?(controller: string, depth: number): void;
  /** Work on a key began. */
  started?(controller: string, depth: number, waitedSeconds: number): void;
  finished?(controller: string, result: "success" | "requeue_after" | "error", seconds: number): void;
  /** `status` is 0 when there was no reply. */
  requested?(server: string, method: string, status: number): void;
  leading?(leading: boolean): void;
}

/** Passes each call on to all observers in the list, including those that are added to the list later. */
export function combineObservers(observers: readonly Observer[]): Required<Observer> {
  return {
    queued: (...args) => observers.forEach((observer) => observer.queued?.(...args)),
    started: (...args) => observers.forEach((observer) => observer.started?.(...args)),
    finished: (...args) => observers.forEach((observer) => observer.finished?.(...args)),
    requested: (...args) => observers.forEach((observer) => observer.requested?.(...args)),
    leading: (...args) => observers.forEach((observer) => observer.leading?.(...args)),
  };
}

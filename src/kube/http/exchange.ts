import { gunzipSync } from "node:zlib";
import type { Dispatcher } from "undici";
import { onAbort } from "./abort.ts";
import { LineSplitter } from "./lines.ts";

export interface HttpResponse {
  status: number;
  /** Names are in lower case. */
  headers: Record<string, string | string[] | undefined>;
  text: string;
}

export interface LineReader {
  onLine: (line: string) => void;
  onOpen: (() => void) | undefined;
}

interface ExchangeOptions {
  timeoutMs: number;
  reader: LineReader | undefined;
  beforeSend: () => void;
  onResponse: (status: number) => void;
  signal: AbortSignal;
}

/** `answered` tells whether a reply had begun. */
interface NetworkFailure {
  failure: unknown;
  answered: boolean;
}

/** Sends one request once. Rejects only when `signal` aborts, or with what a callback threw. */
export function exchange(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  { timeoutMs, reader, beforeSend, onResponse, signal }: ExchangeOptions,
): Promise<HttpResponse | NetworkFailure> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const chunks: Buffer[] = [];
    let status = 0;
    let headers: HttpResponse["headers"] = {};
    let lines: LineSplitter | undefined;
    let ended = false;

    const end = () => {
      ended = true;
      clearTimeout(timer);
      forget();
    };
    /** Runs a callback unless the exchange has ended, and ends the exchange if the callback throws. */
    const guarded = (callback: () => void) => {
      if (ended) return;
      try {
        callback();
      } catch (error) {
        end();
        reject(error);
      }
    };
    const fail = (failure: unknown) => {
      if (status === 0) guarded(() => onResponse(0));
      end();
      resolve({ failure, answered: status !== 0 });
    };
    const forget = onAbort(signal, () => guarded(() => signal.throwIfAborted()));
    const timer =
      timeoutMs > 0 ? setTimeout(() => fail(new Error(`timed out after ${timeoutMs / 1000}s`)), timeoutMs) : undefined;

    dispatcher.dispatch(request, {
      // undici calls this with the socket open and writes in the same tick, so nothing can change after `beforeSend`.
      onRequestStart(controller) {
        guarded(beforeSend);
        if (ended) controller.abort(new Error("not sent"));
      },
      onResponseStart(_, statusCode, received) {
        if (statusCode < 200) return;
        status = statusCode;
        headers = received;
        guarded(() => onResponse(status));
        if (!reader || status !== 200) return;
        lines = new LineSplitter();
        guarded(() => reader.onOpen?.());
      },
      onResponseData(_, chunk) {
        if (!lines) chunks.push(chunk);
        // A reader that aborts at one line must not be given the next.
        else guarded(() => lines?.push(chunk).forEach((line) => ended || reader?.onLine(line)));
      },
      onResponseEnd() {
        if (lines?.end()) return fail(new Error("the stream ended in the middle of a line"));
        try {
          const body = Buffer.concat(chunks);
          const zipped = headers["content-encoding"] === "gzip" && body.length > 0;
          resolve({ status, headers, text: (zipped ? gunzipSync(body) : body).toString() });
          end();
        } catch (error) {
          fail(error);
        }
      },
      onResponseError: (_, error) => fail(error),
    });
  });
}

import { gunzipSync } from "node:zlib";
import type { Dispatcher } from "undici";
import type { Cancellation } from "./abort.ts";
import { LineSplitter } from "./lines.ts";
import type { Wire } from "./pool.ts";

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

export interface ExchangeOptions {
  timeoutMs: number;
  reader: LineReader | undefined;
  beforeSend: ((method: string) => void) | undefined;
  onResponse: ((method: string, status: number) => void) | undefined;
}

/** The network failed. `answered` tells whether a reply had begun. */
export interface Failure {
  failure: unknown;
  answered: boolean;
}

/** One attempt on one connection. It rejects only for a cancellation, or with what a callback threw. */
export function exchange(
  wire: Wire,
  request: Dispatcher.DispatchOptions,
  { timeoutMs, reader, beforeSend, onResponse }: ExchangeOptions,
  cancellation: Cancellation,
): Promise<HttpResponse | Failure> {
  return cancellation.step((resolve, reject) => {
    const chunks: Buffer[] = [];
    let status = 0;
    let headers: HttpResponse["headers"] = {};
    let lines: LineSplitter | undefined;
    let ended = false;

    const end = () => {
      ended = true;
      clearTimeout(timer);
    };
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
      if (status === 0) guarded(() => onResponse?.(request.method, 0));
      end();
      resolve({ failure, answered: status !== 0 });
    };
    const timer =
      timeoutMs > 0 ? setTimeout(() => fail(new Error(`timed out after ${timeoutMs / 1000}s`)), timeoutMs) : undefined;

    wire.dispatch(request, {
      // undici calls this with the socket open, and writes in the same tick: a fence here leaves no gap.
      onRequestStart(controller) {
        guarded(() => beforeSend?.(request.method));
        if (ended) controller.abort(new Error("not sent"));
      },
      onResponseStart(_, statusCode, received) {
        if (statusCode < 200) return;
        status = statusCode;
        headers = received;
        guarded(() => onResponse?.(request.method, status));
        if (!reader || status !== 200) return;
        // A reader that aborts must not be handed the rest of the chunk.
        lines = new LineSplitter((line) => ended || reader.onLine(line));
        guarded(() => reader.onOpen?.());
      },
      onResponseData(_, chunk) {
        if (lines) guarded(() => lines?.push(chunk));
        else chunks.push(chunk);
      },
      onResponseEnd() {
        if (lines?.unfinished) return fail(new Error("the stream ended in the middle of a line"));
        try {
          const body = chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
          const zipped = headers["content-encoding"] === "gzip" && body.length > 0;
          resolve({ status, headers, text: (zipped ? gunzipSync(body) : body).toString() });
          end();
        } catch (error) {
          fail(error);
        }
      },
      onResponseError: (_, error) => fail(error),
    });
    return end;
  });
}

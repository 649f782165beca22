import { setFlagsFromString } from "node:v8";

/**
 * Sets V8's flags for the rest of the process. The defaults come back at exit, before the launcher saves its code
 * cache: V8 refuses a cache that was saved with other flags than the next run starts with.
 */
function setV8Flags(flags: string, defaults: string): void {
  setFlagsFromString(flags);
  process.prependOnceListener("exit", () => setFlagsFromString(defaults));
}

/** Keeps V8 from optimising undici's WebAssembly parser, which takes much memory and buys back little CPU. */
export function leaveWasmUnoptimised(): void {
  setV8Flags("--no-wasm-dynamic-tiering --no-wasm-tier-up", "--wasm-dynamic-tiering --wasm-tier-up");
}

/**
 * For a process that keeps running. Left alone, V8 spends a fifth of our memory on a young generation that grows with
 * one burst of work, and as much on an old generation that it lets grow fourfold between collections.
 */
export function keepMemorySmall(): void {
  leaveWasmUnoptimised();
  setV8Flags(
    "--semi-space-growth-factor=1 --heap-growing-percent=30",
    "--semi-space-growth-factor=2 --heap-growing-percent=0",
  );
}

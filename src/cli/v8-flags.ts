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
function leaveWasmUnoptimised(): void {
  setV8Flags("--no-wasm-dynamic-tiering --no-wasm-tier-up", "--wasm-dynamic-tiering --wasm-tier-up");
}

/**
 * Node 20 optimises WebAssembly and JavaScript so early that a command spends a third of its CPU time on code that it
 * is about to leave, and waits for that at exit. The flags are for the whole process, so the library leaves them alone.
 */
export function optimiseLater(): void {
  if (!process.versions.node.startsWith("20.")) return;
  leaveWasmUnoptimised();
  setV8Flags("--interrupt-budget=600000", "--interrupt-budget=67584");
}

/** For a command that analyses a snapshot. With 100,000 objects, V8's fourfold growth of the heap adds up to 150 MB. */
export function collectSooner(): void {
  setV8Flags("--heap-growing-percent=40", "--heap-growing-percent=0");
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

/** Buffers lines until `show` is called, and prints them directly from then on. */
export class DeferredOutput {
  #buffered: string[] | undefined = [];

  write(line: string): void {
    if (this.#buffered) this.#buffered.push(line);
    else process.stdout.write(`${line}\n`);
  }

  show(): void {
    const lines = this.#buffered ?? [];
    this.#buffered = undefined;
    for (const line of lines) this.write(line);
  }
}

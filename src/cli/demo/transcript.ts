/** What one act prints. Acts play at the same time, and each keeps its lines until those before it are over. */
export class Transcript {
  #kept: string[] | undefined = [];

  write(line: string): void {
    if (this.#kept) this.#kept.push(line);
    else process.stdout.write(`${line}\n`);
  }

  show(): void {
    const kept = this.#kept ?? [];
    this.#kept = undefined;
    for (const line of kept) this.write(line);
  }
}

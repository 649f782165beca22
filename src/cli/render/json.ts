const BATCH = 200;

/** `JSON.stringify(report, null, 2)` in pieces, so that a large report is never one string. */
export function* jsonPieces(report: object): Generator<string> {
  let separator = "{\n";
  for (const [key, value] of Object.entries(report)) {
    if (value === undefined) continue;
    const member = (part: unknown) => JSON.stringify({ [key]: part }, null, 2).slice("{\n".length, -"\n}".length);
    if (Array.isArray(value) && value.length > BATCH) {
      const [open, close] = [`  ${JSON.stringify(key)}: [\n`, "\n  ]"];
      for (let start = 0; start < value.length; start += BATCH) {
        const items = member(value.slice(start, start + BATCH)).slice(open.length, -close.length);
        yield (start === 0 ? separator + open : ",\n") + items;
      }
      yield close;
    } else yield separator + member(value);
    separator = ",\n";
  }
  yield separator === ",\n" ? "\n}\n" : "{}\n";
}

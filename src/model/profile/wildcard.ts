/** Whether `text` fits a pattern in which each `*` stands for any text. It takes one pass, whatever the pattern. */
export function fitsWildcard(pattern: string, text: string): boolean {
  if (!pattern.includes("*")) return pattern === text;
  const [head = "", ...middle] = pattern.split("*");
  const tail = middle.pop()!;
  let at = head.length;
  for (const part of middle) {
    at = text.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return text.startsWith(head) && text.endsWith(tail) && at <= text.length - tail.length;
}

export const code = (text) => `\`${text}\``;

export const codeList = (names) => names.map(code).join(", ");

/** Help texts start in lower case and have no full stop. */
export const sentence = (text) =>
  text.replace(/^[a-z](?=[a-z ,])/, (letter) => letter.toUpperCase()).replace(/\.?$/, ".");

/** Plain text, from `--help` or a CRD, in which no character is taken for Markdown. */
export const escaped = (text) => text.replace(/`[^`]*`|[\\*<$]/g, (match) => (match.length > 1 ? match : `\\${match}`));

/** A list item. Parts that are false or empty are left out. */
export const item = (term, ...parts) => `- ${[`${term}:`, ...parts].filter(Boolean).join(" ")}`;

/** Each block is a paragraph, or a list of lines. */
export function page(title, ...blocks) {
  const texts = blocks.map((block) => [block].flat().join("\n")).filter(Boolean);
  return `${[`# ${title}`, "<!-- Written by `npm run api`. -->", ...texts].join("\n\n")}\n`;
}

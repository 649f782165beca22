// The fields of `-o json`, read from the type of the `data` that each command gives to `printReport`.
import { basename } from "node:path";
import { isCallExpression } from "typescript/ast/is";
import { sortedSet } from "./sources.mjs";

/** Throws if a command in `commandLines` offers a report as JSON, and its fields are not found. */
export function reportFields({ checker, nodesOfFilesMatching }, commandLines) {
  const calls = nodesOfFilesMatching(/\bprintReport\(/).filter(
    (node) => isCallExpression(node) && node.expression.text === "printReport",
  );
  const lines = sortedSet(
    calls.flatMap((call) => {
      const command = basename(call.getSourceFile().fileName, ".ts");
      const data = checker.getTypeAtLocation(call.arguments[1]).getProperty("data");
      return linesOf(checker, checker.getTypeOfSymbol(data), command, new Map());
    }),
  );
  const unlisted = commandLines
    .flatMap((line) => /^lastrites (\w+) .*--output .*one of text, json, yaml/.exec(line)?.[1] ?? [])
    .filter((command) => !lines.some((line) => line.startsWith(`${command}.`)));
  if (unlisted.length > 0) {
    throw new Error(`Found no call of printReport in the file of these commands: ${unlisted.join(", ")}`);
  }
  return lines;
}

/** One line for each type that a field can have. `enclosing` has the path of each object type that we are inside. */
function linesOf(checker, type, path, enclosing) {
  if (type.isUnionType()) return type.getTypes().flatMap((member) => linesOf(checker, member, path, enclosing));
  if (!type.isObjectType() && !type.isIntersectionType()) {
    const name = type.isBooleanLiteralType() ? "boolean" : checker.typeToString(type);
    // The codes have their own list.
    if (path.endsWith(".code") && type.isStringLiteralType()) return [`${path}: string`];
    return [name === "undefined" ? `${path} is optional` : `${path}: ${name}`];
  }
  // The fields of Ref are among the library's declarations, and would otherwise fill half of this list.
  if (type.getSymbol()?.name === "Ref") return [`${path}: Ref`];
  if (enclosing.has(type.id)) return [`${path}: like ${enclosing.get(type.id)}`];

  if (checker.isArrayLikeType(type)) return linesOf(checker, type.getNumberIndexType(), `${path}[]`, enclosing);
  const within = new Map(enclosing).set(type.id, path);
  const members = type.getProperties().map((symbol) => [symbol.name, checker.getTypeOfSymbol(symbol)]);
  if (type.getStringIndexType()) members.push(["*", type.getStringIndexType()]);
  return members.flatMap(([name, member]) => linesOf(checker, member, `${path}.${name}`, within));
}

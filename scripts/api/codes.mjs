// The stable codes: the unions that each codes.ts exports, and every other string that the source uses as a `code`.
import { basename, dirname } from "node:path";
import * as is from "typescript/ast/is";
import { sortedSet } from "./sources.mjs";

const CODE = /^[A-Z][A-Za-z0-9]+$/;

export function codes(project) {
  const listed = project.paths
    .filter((path) => basename(path) === "codes.ts")
    .flatMap((path) => listedIn(project, path));
  const isListed = new Set(listed.map(([, code]) => code));
  const used = project
    .nodesOfFilesMatching(/"[A-Z]\w+"/)
    .filter((node) => is.isStringLiteral(node) && CODE.test(node.text))
    .map((literal) => [useOf(project.checker, literal), literal.text])
    .filter(([use, code]) => use === "error" || (use === "cause" && !isListed.has(code)));
  return sortedSet([...listed, ...used].map((pair) => pair.join(" ")));
}

/** The members of each exported union of codes, labelled with the name of the folder. */
function listedIn({ checker, sourceFile }, path) {
  return sourceFile(path)
    .statements.filter(is.isTypeAliasDeclaration)
    .map((alias) => checker.getTypeAtLocation(alias.name))
    .flatMap((type) => (type.isUnionType() ? type.getTypes() : []))
    .filter((member) => member.isStringLiteralType() && CODE.test(member.value))
    .map(({ value }) => [basename(dirname(path)), value]);
}

/** "error" or "cause" if the literal is given to a parameter, property or variable named `code`. */
function useOf(checker, literal) {
  let value = literal;
  while (passesOn(value.parent, value)) value = value.parent;
  const { parent } = value;
  if (is.isCallExpression(parent) || is.isNewExpression(parent)) {
    const parameter = checker.getResolvedSignature(parent)?.getParameters()[parent.arguments?.indexOf(value)];
    if (parameter?.name !== "code") return undefined;
    const isError = parent.expression.getText() === "super" || checker.getTypeAtLocation(parent).getProperty("stack");
    return isError ? "error" : "cause";
  }
  if (parent.name?.text !== "code" || parent.initializer !== value) return undefined;
  // With no call to judge by, a file that makes errors is taken to mean an error.
  return literal.getSourceFile().text.includes("new LastritesError(") ? "error" : "cause";
}

/** Whether `parent` can evaluate to its child `value`, as `a ? b : c`, `a ?? b` and `(a)` can. */
function passesOn(parent, value) {
  if (is.isConditionalExpression(parent)) return parent.condition !== value;
  if (is.isBinaryExpression(parent)) return ["??", "||"].includes(parent.operatorToken.getText());
  return is.isParenthesizedExpression(parent) || is.isAsExpression(parent);
}

// The page of resources, from the descriptions in the CRDs and the doc comments of `ProfileSpec`.
import * as is from "typescript/ast/is";
import { code, codeList, escaped, item, page } from "./markdown.mjs";

/** Each interface of the file as a JSON schema, with as much as this page reads. */
function schemaOfInterface(sourceFile, name) {
  const declaration = sourceFile.statements.find((node) => is.isInterfaceDeclaration(node) && node.name.text === name);
  if (!declaration) return undefined;

  function ofType(type) {
    if (is.isArrayTypeNode(type)) return { items: ofType(type.elementType) };
    if (is.isTypeLiteralNode(type)) return ofMembers(type.members);
    if (is.isTypeReferenceNode(type)) return schemaOfInterface(sourceFile, type.typeName.text) ?? {};
    if (!is.isUnionTypeNode(type)) return {};
    const isChoice = type.types.every(is.isLiteralTypeNode);
    return isChoice ? { enum: type.types.map(({ literal }) => literal.text) } : ofType(type.types[0]);
  }
  function ofMembers(members, inherited = { properties: {}, required: [] }) {
    const schema = structuredClone(inherited);
    for (const member of members) {
      const comment = /\/\*\*([^]*?)\*\//.exec(sourceFile.text.slice(member.pos, member.name.end))?.[1];
      const description = comment?.replace(/\s*\n\s*\*?\s*/g, " ").trim();
      schema.properties[member.name.text] = { ...ofType(member.type), description };
      if (sourceFile.text[member.name.end] !== "?") schema.required.push(member.name.text);
    }
    return schema;
  }
  const parent = /^[^{]*interface \w+ extends (\w+)/.exec(declaration.getText())?.[1];
  const inherited = parent && schemaOfInterface(sourceFile, parent);
  const base = parent && { name: parent, fields: Object.keys(inherited.properties) };
  return { ...ofMembers(declaration.members, inherited), base };
}

const elementOf = (schema) => (schema.items ? elementOf(schema.items) : schema);

function factsOf(schema) {
  const { enum: choices = [], default: fallback } = elementOf(schema);
  const text = schema.description ?? "";
  const most = schema.maxItems ?? schema.maxProperties;
  return [
    choices.some((choice) => !text.includes(choice)) && `Takes ${codeList(choices)}.`,
    fallback !== undefined && `Default: ${code(fallback)}.`,
    most !== undefined && `At most ${most.toLocaleString("en")}.`,
  ];
}

/**
 * A line for each field that says something new. The other fields are named on their parent's line. `seen` holds the
 * fields and base interfaces that the page has shown already, each with the field that showed it.
 */
function fieldsOf({ properties = {}, required = [], base }, seen, parentTerm) {
  const lines = [];
  const others = [];
  const firstHeir = base && seen.get(base.name);
  if (firstHeir) others.push(`the fields of ${firstHeir} up to ${code(base.fields.at(-1))}`);
  else if (base) seen.set(base.name, parentTerm);
  for (const [name, field] of Object.entries(properties)) {
    if (firstHeir && base.fields.includes(name)) continue;
    const term = code(name + (field.items ? "[]" : ""));
    const label = required.includes(name) ? `**${term}**` : term;
    const element = elementOf(field);
    const description = field.description ?? element.description;
    const facts = factsOf(field).filter(Boolean);
    const isNew = (key) => !seen.has(key) && seen.set(key, term);
    const hasOwnLine = (description || facts.length > 0) && isNew(JSON.stringify([name, description, facts]));
    if (!hasOwnLine) {
      others.push(label);
      continue;
    }
    // Label selectors have Kubernetes' usual fields.
    const isStandard = element.properties?.matchLabels;
    const inner = isStandard ? { lines: [], others: [] } : fieldsOf(element, seen, term);
    lines.push(item(label, description && escaped(description), ...facts, namesOf(inner)));
    lines.push(...inner.lines.map((line) => `  ${line}`));
  }
  return { lines, others };
}

const namesOf = ({ lines, others }) =>
  others.length > 0 && `${lines.length > 0 ? "Also has" : "Has"} ${others.join(", ")}.`;

function specOf(schema, seen) {
  const { lines, others } = fieldsOf(schema, seen);
  return [`\`spec\` has ${others.length > 0 ? `${others.join(", ")} and ` : ""}these fields:`, lines];
}

/** Users write no status, so the page explains its conditions and only names the other fields. */
function statusOf({ properties: { conditions, ...others } }) {
  return [
    `\`status\` has ${codeList(Object.keys(others))} and these \`conditions\`:`,
    escaped(conditions.description)
      .split(/(?<=\.) (?=[A-Z]\w+: )/)
      .map((text) => `- ${text}`),
  ];
}

export function resourcesPage(definitions, profileSource) {
  const seen = new Map();
  const sections = definitions.flatMap(({ spec: { names, versions } }) => {
    const { description, properties } = versions.find(({ storage }) => storage).schema.openAPIV3Schema;
    return [`## ${names.kind}`, escaped(description), ...specOf(properties.spec, seen), ...statusOf(properties.status)];
  });
  return page(
    "Resources",
    "Each has the `apiVersion` `lastrites.dev/v1alpha1`. Required fields are bold, and a field that recurs is described once. Selectors have Kubernetes' usual fields. The custom resources are cluster-scoped, and `kubectl explain KIND.status` describes each field of their status.",
    ...sections,
    "## DeletionProfile",
    "A [file](profiles.md) that says what another controller does when one of its objects is deleted.",
    ...specOf(schemaOfInterface(profileSource, "ProfileSpec"), seen),
  );
}

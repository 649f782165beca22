import { sortedSet } from "./sources.mjs";

/** The names of each custom resource, and one line for each field of each served version. */
export function customResourceFields(definitions) {
  return definitions.flatMap(({ spec: { group, scope, names, versions } }) =>
    versions
      .filter(({ served }) => served)
      .flatMap(({ name, schema }) => [
        `${names.kind} ${group}/${name} (${[scope, names.plural, ...(names.shortNames ?? [])].join(", ")})`,
        ...sortedSet(membersOf(schema.openAPIV3Schema, `${names.kind}.${name}`)),
      ]),
  );
}

function membersOf({ properties = {}, required = [], items, additionalProperties }, path) {
  return [
    ...Object.entries(properties).flatMap(([name, field]) =>
      linesOf(field, `${path}.${name}`, required.includes(name)),
    ),
    ...(items ? linesOf(items, `${path}[]`) : []),
    ...(typeof additionalProperties === "object" ? linesOf(additionalProperties, `${path}.*`) : []),
  ];
}

function linesOf(schema, path, required = false) {
  const types = schema.enum?.map((value) => JSON.stringify(value)) ?? [schema.type ?? "any"];
  return [
    ...types.map((type) => `${path}: ${type}`),
    ...(required ? [`${path} is required`] : []),
    ...("default" in schema ? [`${path} defaults to ${JSON.stringify(schema.default)}`] : []),
    ...membersOf(schema, path),
  ];
}

// Finds objects by what a person would type after `kubectl get`, or would copy from a report.

const NAMESPACE_FLAG = /(?:^|\s)(?:-n[=\s]*|--namespace[=\s]+)(\S+)|(?<=\/\S+)\sin\s+(\S+)/;
// The ranks of a match, from the best down.
const [EXACT, PREFIX, PART, KIND, MENTION, NONE] = [0, 1, 2, 3, 4, 5];

/** Whether kubectl takes the word for this kind: `cm`, `deployments`, `deploy.apps`, `deployments.v1.apps`. */
function isSpelling(word, { names, group, version }) {
  const [head, ...rest] = word.split(".");
  return names.includes(head) && [group, `${version}.${group}`].some((suffix) => suffix.startsWith(rest.join(".")));
}

/** `parts` is a name, or a namespace and a name. */
function rankByName(parts, { namespace, name }) {
  if (parts.length > 2 || (parts.length === 2 && parts[0] !== namespace)) return NONE;
  const wanted = parts.at(-1);
  return name === wanted ? EXACT : name.startsWith(wanted) ? PREFIX : name.includes(wanted) ? PART : NONE;
}

/** Gives a function from a query to the positions of the nodes that match it, the best match first. */
globalThis.searchIn = function searchIn({ nodes, kinds }) {
  const entries = nodes.map(({ kind, name: key, type, states, details, notes }) => {
    const [name, namespace] = key
      .toLowerCase()
      .split(/\/(.*)/, 2)
      .reverse();
    return {
      type,
      name,
      namespace,
      text: [`${kind}/${key}`, ...states.map(({ label }) => label), details, ...notes].join(" ").toLowerCase(),
    };
  });
  return (typed) => {
    // A report puts a volume's details, and "likely", in brackets after the name.
    const query = typed.toLowerCase().replace(/(?<=\S)\s+\(.*/, "");
    const [flag = "", flagged, namespace = flagged] = NAMESPACE_FLAG.exec(query) ?? [];
    const words = query.replace(flag, "").match(/\S+/g) ?? [];
    const parts = words.flatMap((word) => word.split("/")).filter(Boolean);
    const isNamed = kinds.map((kind) => parts.length > 0 && isSpelling(parts[0], kind));
    const rank = (entry) => {
      // As in kubectl, a namespace does not narrow a kind that has none.
      if (namespace && (entry.namespace ? entry.namespace !== namespace : !isNamed[entry.type])) return NONE;
      return Math.min(
        parts.length > 0 ? rankByName(parts, entry) : NONE,
        !isNamed[entry.type] ? NONE : parts.length > 1 ? rankByName(parts.slice(1), entry) : KIND,
        words.every((word) => entry.text.includes(word)) ? MENTION : NONE,
      );
    };
    const ranks = entries.map(rank);
    return [...ranks.keys()].filter((node) => ranks[node] < NONE).sort((a, b) => ranks[a] - ranks[b]);
  };
};

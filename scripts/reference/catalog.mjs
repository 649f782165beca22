// The page that lists the catalog's projects.
import { code, item, page } from "./markdown.mjs";

const distinct = (values) => [...new Set(values)].join(", ");

function lineOf(project, profiles) {
  const kinds = profiles
    .flatMap(({ spec }) => spec.target.kind)
    .map((kind) => (kind.includes("*") ? code(kind) : kind));

  const run = profiles.filter(({ spec }) => spec.source.checked === "Run").map(({ metadata }) => metadata.name);
  return item(`**${project}**`, `${distinct(kinds)}.`, run.length > 0 && `Run: ${distinct(run)}.`);
}

export function catalogPage(profiles) {
  const ofProject = (project) => profiles.filter(({ spec }) => spec.source.project === project);
  const projects = [...new Set(profiles.map(({ spec }) => spec.source.project))];
  const doubted = profiles.filter(({ spec }) => spec.unconfirmed).length;
  return page(
    "The catalog",
    `These ${profiles.length} [profiles](profiles.md) ship with lastrites. They are model-labelled from each project's source or docs. Only those marked Run were also compared with the real controller, and ${doubted} have unconfirmed parts. \`lastrites catalog PROJECT\` prints those parts, and the commit and files that were read.`,
    projects.map((project) => lineOf(project, ofProject(project))),
  );
}

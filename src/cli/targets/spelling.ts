import { LastritesError } from "../../model/errors.ts";
import { resourceName, type ApiResource } from "../../model/kinds.ts";
import { groupOf } from "../../model/object.ts";
import { didYouMean, nearest } from "../../model/nearest.ts";

/** A kind as typed and, unless all of that kind are meant, a name. */
interface Spelled {
  type: string;
  name?: string;
}

export function usage(message: string): LastritesError {
  return new LastritesError("Usage", message);
}

/** Reads `TYPE/NAME…`, or `TYPE[,TYPE…] [NAME…]`. */
export function parseArguments(args: readonly string[]): Spelled[] {
  const [first, ...names] = args;
  if (first === undefined) return [];
  if (args.some((arg) => arg.includes("/"))) {
    return args.map((arg) => {
      const [type, name, ...rest] = arg.split("/");
      if (name === undefined) throw usage(`write every object as KIND/NAME, or none: "${arg}" has no slash`);
      if (rest.length > 0) throw usage(`"${arg}" has more than one slash: write KIND/NAME, and the namespace after -n`);
      if (!type || !name || type.includes(","))
        throw usage(`"${arg}" needs one kind before the slash, and a name after it`);
      return { type, name };
    });
  }
  const types = first.split(",").filter(Boolean);
  if (types.length === 0 || names.includes("")) throw usage("an argument is empty");
  return types.flatMap((type) => (names.length > 0 ? names.map((name) => ({ type, name })) : { type }));
}

/**
 * The kind that kubectl takes this word for: a plural, singular, kind or short name, in any case, with an optional
 * `.group` or `.version.group`. A category such as `all` gives several. `resources` are in the server's order of priority.
 */
export function kindsFor(
  word: string,
  resources: readonly ApiResource[],
  unavailable: readonly string[] = [],
  advice = "",
): ApiResource[] {
  const [head = "", ...rest] = word.toLowerCase().split(".");
  const suffix = rest.join(".");
  const [version, ...group] = rest;
  const qualifiers: ((resource: ApiResource) => boolean)[] = [
    ({ apiVersion }) => group.length > 0 && apiVersion === [group.join("."), version].filter(Boolean).join("/"),
    ({ apiVersion, preferred }) => preferred && (rest.length === 0 || groupOf(apiVersion) === suffix),
    ({ apiVersion, preferred }) => preferred && suffix !== "" && groupOf(apiVersion).startsWith(suffix),
  ];
  for (const qualifies of qualifiers) {
    const within = resources.filter(qualifies);
    const found =
      within.find(({ plural, singular, kind }) => [plural, singular, kind.toLowerCase()].includes(head)) ??
      within.find(({ shortNames }) => shortNames.includes(head));
    if (found) return [found];
  }
  const category = resources.filter(({ categories, preferred }) => preferred && categories.includes(word));
  if (category.length > 0) return category;

  const spellings = resources.flatMap((resource) => {
    const names = [resource.plural, resource.singular, ...resource.shortNames];
    return rest.length > 0 ? names.map((plural) => resourceName({ ...resource, plural })) : names;
  });
  const hint = didYouMean(nearest(word, spellings));
  const down = unavailable.length > 0 ? `; it may belong to ${unavailable.join(" or ")}, which does not answer` : "";
  throw new LastritesError("KindNotServed", `there is no kind "${word}"${hint || advice || down}`);
}

import type { KubeObject } from "../model/object.ts";

/** A list, or the object of a watch event, in the form that kubectl prints: each row has cells and an object's metadata. */
export interface Table {
  /** Of a watch, only the first event has these. */
  columnDefinitions?: { name: string }[] | null;
  rows?: { cells: unknown[]; object: KubeObject }[] | null;
}

/** The metadata of each row, with the column Type as `type`. That is how a Secret's type is read without its data. */
export function objectsInTable({ rows, columnDefinitions }: Table): KubeObject[] | undefined {
  const column = columnDefinitions?.findIndex(({ name }) => name === "Type") ?? -1;
  return rows?.map(({ object, cells }) => Object.assign(object, { type: cells[column] }));
}

// The bundler inlines these files as text, so the demo runs the very examples that the docs show.
declare module "*.yaml" {
  const text: string;
  export default text;
}

declare module "example:*" {
  export function main(): Promise<void>;
}

// Files that the bundler turns into text, for the page to carry.
declare module "*.css" {
  const text: string;
  export default text;
}
declare module "*.LEGAL.txt" {
  const text: string;
  export default text;
}
declare module "*.browser.js" {
  const text: string;
  export default text;
}
declare module "*/dagre.min.js" {
  const text: string;
  export default text;
}

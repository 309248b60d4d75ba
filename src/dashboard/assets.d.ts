// The build turns these imports into text. See `embedPage` in rolldown.config.js.
declare module '*?embedded' {
  const text: string;
  export default text;
}

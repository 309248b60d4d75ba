// Strings only ever become text nodes and attribute values, so nothing from a job can be taken for markup.

export type Child = Node | string | number | false | null | undefined | readonly Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>;

const SVG_TAGS = ['svg', 'rect', 'line', 'title'];
const HANDLERS = ['onclick'] as const;

function toNodes(child: Child): Node[] {
  if (Array.isArray(child)) return child.flatMap(toNodes);
  if (child instanceof Node) return [child];
  return typeof child === 'string' || typeof child === 'number' ? [document.createTextNode(String(child))] : [];
}

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes?: Attributes,
  ...children: Child[]
): HTMLElementTagNameMap[Tag];
export function h(tag: 'svg' | 'rect' | 'line', attributes?: Attributes, ...children: Child[]): SVGElement;
export function h(tag: string, attributes: Attributes = {}, ...children: Child[]): Element {
  const element = SVG_TAGS.includes(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') Reflect.set(element, name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...toNodes(children));
  return element;
}

function patchNode(old: Node, fresh: Node): void {
  if (
    !(old instanceof Element && fresh instanceof Element) ||
    old.tagName !== fresh.tagName ||
    old.getAttribute('data-key') !== fresh.getAttribute('data-key')
  ) {
    if (!old.isEqualNode(fresh)) old.parentNode?.replaceChild(fresh, old);
    return;
  }
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const handler of HANDLERS) Reflect.set(old, handler, Reflect.get(fresh, handler));
  patch(old, [...fresh.childNodes]);
}

/** Changes only what differs, so that a live update keeps the focus, the selection and what has been opened. */
export function patch(parent: Element, ...children: Child[]): void {
  const nodes = toNodes(children);
  const keyOf = (node: Node | undefined): string | null =>
    node instanceof Element ? node.getAttribute('data-key') : null;
  const wanted = new Set(nodes.map(keyOf));
  for (const old of [...parent.childNodes]) if (keyOf(old) !== null && !wanted.has(keyOf(old))) old.remove();
  nodes.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (old && keyOf(old) === keyOf(fresh)) patchNode(old, fresh);
    else parent.insertBefore(fresh, old ?? null);
  });
  while (parent.childNodes.length > nodes.length) parent.lastChild?.remove();
}

export function field(label: string, control: HTMLElement, hint?: Child): HTMLElement {
  return h('label', { class: 'field' }, h('span', {}, label), control, hint);
}

// Elements are built here and nowhere else, and a string only ever becomes text.

const shapes = new Set(['svg', 'path', 'line', 'rect', 'circle', 'text', 'g']);
const handlers = ['onclick', 'onsubmit', 'oninput', 'onchange', 'onkeydown', 'onpointermove', 'onpointerdown', 'onpointerleave'];

// What acts on the text around it, or can carry words that only a model reads.
const unsafe = /((?:(?![\n\t]|\r\n)[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}])+)/u;
// That, and all else that takes no room or passes for a space.
const unseen = /((?:(?![\n\t ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;
// Past this many in one text they are spelt out without a mark, so that no agent can choke the page.
const maxMarks = 200;

const spelt = text => Array.from(text, c => `\\u{${c.codePointAt(0).toString(16)}}`).join('');

function reveal(text, hidden) {
  const pieces = text.split(hidden).map((piece, i) => i % 2 ? spelt(piece) : piece);
  if (pieces.length > 2 * maxMarks) return [document.createTextNode(pieces.join(''))];
  return pieces.map((piece, i) => i % 2 ? h('span.unseen', piece) : document.createTextNode(piece));
}

/** Returns text in which every character can be seen, for what a person approves. */
export const exact = text => reveal(text, unseen);

/**
 * Returns an element, as in h('a.button', {href}, 'Open'). Children may be nested lists, and those that are
 * empty or false are left out. The attribute "key" says which element this is from one drawing to the next.
 */
export function h(name, ...children) {
  const [tag, ...classes] = name.split('.');
  const node = shapes.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(children[0]?.constructor === Object ? children.shift() : {})) {
    if (key === 'key' || handlers.includes(key)) node[key] = value;
    else if (value != null && value !== false) node.setAttribute(key, value === true ? '' : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) node.append(child);
    else if (child || child === 0) node.append(...reveal(String(child), unsafe));
  }
  return node;
}

const identity = node => `${node.nodeName} ${node.key ?? ''}`;

/** Makes the children of an element like those of a model, and touches only what differs, so that focus, selection, scrolling and typing stay. */
export function morph(live, model) {
  const spare = new Map();
  for (const node of live.childNodes) spare.get(identity(node))?.push(node) ?? spare.set(identity(node), [node]);
  const pairs = Array.from(model.childNodes, node => [spare.get(identity(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  let place = live.firstChild;
  for (const [old, fresh] of pairs) {
    if (old && old === place) place = place.nextSibling;
    else live.insertBefore(old ?? fresh, place);
    if (old) update(old, fresh);
  }
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name) || name === 'open') continue; // a person opens and closes
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
    if (name === 'value' && old.value !== (value ?? '')) old.value = value ?? '';
    if (name === 'selected') old.selected = value !== null;
  }
  for (const name of handlers) old[name] = fresh[name];
  morph(old, fresh);
}

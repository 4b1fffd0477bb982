// What a person does. A dialog is outside the page that is refreshed, so neither its text nor its subject can change under them.

import {NoAnswer} from './api.js';
import {h} from './dom.js';
import {refresh} from './live.js';

const toastTime = 6000;
let toastTimer;

export function toast(text) {
  const place = document.getElementById('toast');
  place.replaceChildren(h('p', text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.replaceChildren(), toastTime);
}

const explain = error => error instanceof NoAnswer ? `${error.message}, so the outcome is unknown. It is safe to try again.` : error.message;

const busy = new WeakSet();

/** Returns a handler that does something, once at a time, and shows the text that it returns or why it failed. */
export const attempt = (action, fail = toast) => async event => {
  const control = event.currentTarget;
  event.preventDefault();
  if (busy.has(control)) return;
  busy.add(control);
  control.classList.add('busy');
  try {
    const outcome = await action(control);
    if (typeof outcome === 'string') toast(outcome);
  } catch (error) {
    fail(explain(error));
  }
  busy.delete(control);
  control.classList.remove('busy');
  refresh();
};

export const valuesOf = form => Object.fromEntries(new FormData(form));

/** Opens a dialog. With a verb it is a form, whose values go to run, and which stays open if that fails. */
export function ask({title, body, verb, tone = 'primary', run}) {
  const failure = h('p.failure', {role: 'alert'});
  const submit = attempt(async form => {
    const outcome = await run(valuesOf(form));
    dialog.close();
    return outcome;
  }, text => dialog.open ? failure.replaceChildren(h('span', text)) : toast(text));
  const dialog = h('dialog', {'aria-labelledby': 'question'}, h('form', {onsubmit: submit},
    h('h2', {id: 'question', tabindex: -1}, title), body, failure,
    h('footer', h('button', {type: 'button', onclick: () => dialog.close()}, verb ? 'Cancel' : 'Close'), verb && h(`button.${tone}`, verb))));
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/** Returns a button that opens a dialog. */
export const asking = (label, question, tone = '') =>
  h(`button.${tone}`, {key: label, type: 'button', onclick: () => ask({verb: label, ...question()})}, label);

/** Returns a button that acts at once. */
export const doing = (label, action) => h('button', {key: label, type: 'button', onclick: attempt(action)}, label);

export const field = (label, control) => h('label.field', h('span', label), control);

export const reasonField = () => field('Reason (optional)', h('input', {name: 'reason', autocomplete: 'off'}));

/** Returns a box for a text, which is emptied only once it has been sent. Enter sends, where there is a keyboard. */
export function composer(label, verb, send) {
  const onsubmit = attempt(async form => {
    const box = form.elements.text, text = box.value;
    await send(text);
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
  });
  const onkeydown = event => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing || matchMedia('(pointer: coarse)').matches) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  };
  return h('form.composer', {key: 'composer', onsubmit},
    h('textarea', {name: 'text', rows: 1, required: true, placeholder: label, 'aria-label': label, onkeydown}), h('button.primary', verb));
}

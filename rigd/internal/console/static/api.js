// Calls of the API, with the session that this origin's storage holds.

const stored = 'rig.session';
const readWait = 10_000;
// A smaller difference between the clocks is within what the Date header can tell.
const maxSkew = 5_000;

let skew = 0;
// The idempotency keys of writes whose outcome is unknown, so that trying again cannot apply one twice.
const unsure = new Map();

/** A call to which rigd gave no answer, so that its outcome is unknown. */
export class NoAnswer extends Error {}

/** rigd's refusal of a call. */
export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Returns the time by rigd's clock. */
export const now = () => Date.now() + skew;

/** A template whose values cannot leave their segments, as in path`tasks/${id}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** Returns "?" and the parameters that are set, if any is. */
export function search(parameters) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

let lastCostly = {};

async function send(url, {secret = localStorage.getItem(stored), decode = response => response.json(), headers, ...options}) {
  try {
    const response = await fetch(url, {...options, headers: {...headers, Authorization: `Bearer ${secret}`}});
    if (options.method) lastCostly = {};
    const offset = Date.parse(response.headers.get('Date')) - Date.now();
    skew = Math.abs(offset) > maxSkew ? offset : 0;
    if (response.ok) return await decode(response);
    if (response.headers.get('Content-Type') === 'application/problem+json') throw new Refusal(response.status, (await response.json()).detail);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new NoAnswer(error.name === 'TimeoutError' ? 'rigd does not answer' : 'rigd cannot be reached');
  }
  throw new NoAnswer('rigd cannot be reached through its proxy');
}

/** Returns the answer of a route, or {failure} if rigd refuses, so that one part of a page can be unknown. */
export async function get(route, parameters = {}, decode = undefined) {
  try {
    return await send(`/v1/${route}${search(parameters)}`, {decode, signal: AbortSignal.timeout(readWait)});
  } catch (error) {
    if (error instanceof Refusal && error.status !== 401) return {failure: error.message};
    throw error;
  }
}

/** Is get for what may call a model. It asks again only for something else, or after this page has changed anything. */
export async function getCostly(route, parameters) {
  const asked = route + search(parameters);
  if (lastCostly.asked !== asked || lastCostly.answer.failure) lastCostly = {asked, answer: await get(route, parameters)};
  return lastCostly.answer;
}

/** Is get for a route that gives an object a line. */
export const getLines = (route, parameters) =>
  get(route, parameters, async response => ({lines: (await response.text()).split('\n').filter(Boolean).map(line => JSON.parse(line))}));

export const getBytes = route => send(`/v1/${route}`, {decode: response => response.arrayBuffer()});

export async function post(route, fields = {}) {
  const body = JSON.stringify(fields), write = route + body, key = unsure.get(write) ?? crypto.randomUUID();
  unsure.set(write, key);
  try {
    const answer = await send(`/v1/${route}`, {method: 'POST', body, headers: {'Idempotency-Key': key}});
    unsure.delete(write);
    return answer;
  } catch (error) {
    if (error instanceof Refusal && error.status < 500) unsure.delete(write);
    throw error;
  }
}

export const remove = route => send(`/v1/${route}`, {method: 'DELETE'});

export const hasSession = () => localStorage.getItem(stored) !== null;

export async function signIn(link) {
  const {session} = await send('sign-in', {method: 'POST', secret: encodeURIComponent(link)});
  localStorage.setItem(stored, session);
}

/** Ends the session. The browser forgets it even if rigd cannot be told. */
export const signOut = () => remove('console/session').finally(() => localStorage.removeItem(stored));

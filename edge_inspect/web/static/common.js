// Talking to the station, and the few helpers that every part of the page uses.

const PATIENCE_MS = 4000;
const TICKET_MS = 500;
const TOAST_MS = 4000;

export const $ = (selector) => document.querySelector(selector);
export const pause = (ms) => new Promise((done) => setTimeout(done, ms));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capital(text).replace(/[^.]$/, "$&.");
// Lengths are in millimetres, or in pixels where there is no scale.
export const distance = (length, scaled) => (scaled ? `${(length / 1000).toFixed(2)} m` : `${Math.round(length)} px`);

// Strings among the children stay text.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A screen reader announces even a text that was only written again.
export function write(selector, text) {
  if ($(selector).textContent !== text) $(selector).textContent = text;
}

class Refusal extends Error {}

export async function request(path, options = {}, patienceMs = PATIENCE_MS) {
  const signal = AbortSignal.timeout(patienceMs);
  const response = await fetch(path, { headers: { "X-Edge-Inspect": "1" }, signal, ...options });
  if (response.status === 401) location.reload();
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw new Refusal(error);
}

export const get = async (path) => (await request(path)).json();

// Resolves to the station's answer, however long that takes. A phone may lose the network meanwhile.
export async function command(type, fields = {}, query = "") {
  const body = JSON.stringify({ type, ...fields });
  let answer = await (await request(`/api/commands${query}`, { method: "POST", body })).json();
  while (answer.ticket) {
    await pause(TICKET_MS);
    try {
      answer = await get(`/api/commands/${answer.ticket}`);
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
  }
  return answer.text;
}

export const explain = (error) =>
  error instanceof Refusal ? sentence(error.message) : "The station did not answer. Check that it is on, and try again.";

export function tell(title, text) {
  write("#message h2", title);
  write("#message p", text);
  if (!$("#message").open) $("#message").showModal();
}

let toastTimer;
export function toast(text) {
  Object.assign($("#toast"), { textContent: text, hidden: !text });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), TOAST_MS);
}

// Shows how it went. A failure stays until it has been read.
export const report = (work) => work.then(toast, (error) => tell("That did not work", explain(error)));

// Each round waits for the last, so a slow network is never flooded. A hidden page asks for nothing.
export async function repeat(work, everyMs) {
  for (;;) {
    const waiting = pause(everyMs);
    if (!document.hidden) await work();
    await waiting;
  }
}

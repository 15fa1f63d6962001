// Keeps a page current. The server draws it whole; this changes only what differs, so that focus, a half-typed note,
// an open fold and a scroll position all survive.
"use strict";

const toast = document.getElementById("toast");
const connection = document.getElementById("connection");
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
let stream, stale = false, refreshing = false, aimedAt = -Infinity, toastTimer;

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open" || old.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  const children = [...fresh.childNodes], ids = new Set(children.map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  const named = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  let at = old.firstChild;
  for (const child of children) {
    const twin = child.id ? named.get(child.id) : at && !at.id && at.nodeName === child.nodeName && at;
    if (!twin) {
      old.insertBefore(child, at);
      continue;
    }
    // Moving an element would take the focus from it, so what stands before it goes instead.
    while (at !== twin && !at.id) at = remove(at);
    if (at === twin) at = at.nextSibling;
    else old.insertBefore(twin, at);
    morph(twin, child);
  }
  while (at) at = remove(at);
}

function remove(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  try {
    while (stale) {
      stale = false;
      const began = performance.now();
      const response = await fetch(location.href);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      const took = performance.now() - began, page = fresh.getElementById("page");
      if (!page) throw new Error(response.statusText);
      // No button may move, or be swapped for another task's, just as it is about to be pressed.
      while (performance.now() - aimedAt < 800) await sleep(100);
      morph(document.getElementById("page"), page);
      document.title = fresh.title;
      connection.hidden = true;
      await sleep(2 * took);  // the agents need the machine more
    }
  } catch {
    connection.hidden = false;
  } finally {
    refreshing = false;
  }
}

// A browser allows only six connections to a server, so a hidden tab gives its own up.
function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(document.body.dataset.events);
  stream.onmessage = refresh;
  stream.onerror = () => { connection.hidden = false; };
}

function tell(text, failed) {
  toast.textContent = text;
  toast.className = failed ? "bad" : "good";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => { toast.textContent = ""; }, failed ? 30000 : 8000);
}

async function act(event) {
  const form = event.target, button = event.submitter;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.sending || (button.dataset.confirm && !confirm(button.dataset.confirm))) return;
  form.sending = true;
  try {
    const body = JSON.stringify(Object.fromEntries(new FormData(form, button)));
    const { actions } = document.getElementById("page").dataset;  // the first page follows the latest run
    const response = await fetch(actions, { method: "POST", body, headers: { "Content-Type": "application/json" } });
    tell(await response.text(), !response.ok);
    if (response.ok) form.reset();
  } catch {
    tell("The dashboard did not answer, so this may not have been done.", true);
  }
  form.sending = false;
  refresh();
}

document.addEventListener("submit", act);
document.addEventListener("visibilitychange", listen);
document.addEventListener("pointermove", (event) => {
  if (event.target.closest?.("form[method=post]")) aimedAt = performance.now();
});
document.addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.focus();
  }
});
listen();

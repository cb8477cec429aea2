const main = document.querySelector("main");

function markStale(headline) {
  document.body.classList.add("stale");
  document.title = `${headline} – ${main.dataset.name}`;
  const state = document.querySelector("#state");
  if (state.className === "green") {
    state.className = "grey";
    state.querySelector("h2").textContent = headline;
    state.querySelector(".advice").textContent = "No damage had been found when this page was made.";
  }
}

// Changes only what differs, so that scrolling, focus, selection and half-typed dates stay.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const each of fresh.attributes) if (old.getAttribute(each.name) !== each.value) old.setAttributeNode(each.cloneNode());
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let same = next;
    while (child.id && same && same.id !== child.id) same = same.nextSibling;
    if (same?.nodeName !== child.nodeName || same.id !== child.id) {
      old.insertBefore(child, next);
      continue;
    }
    while (next !== same) next = drop(next);
    next = same.nextSibling;
    patch(same, child);
  }
  while (next) next = drop(next);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

async function renew() {
  try {
    const address = location.origin + location.pathname + location.search;
    const answer = await fetch(address, { signal: AbortSignal.timeout(15000) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!answer.ok) throw new Error(answer.statusText);
    patch(main, page.querySelector("main"));
    document.title = page.title;
    document.body.classList.remove("stale");
  } catch {
    markStale("No contact with the gateway");
  }
}

function expire() {
  if (Date.now() > Date.parse(main.dataset.expires)) markStale("Out of date");
}

const check = main.dataset.live === "1" ? renew : expire;
if (check === expire) expire();
setInterval(check, 10000);
document.addEventListener("visibilitychange", () => document.hidden || check());

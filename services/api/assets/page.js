// What every page gains from a script: suggestions in its filters, and a button that copies.

/** @returns {Promise<void>} */
async function suggest() {
  const answer = await fetch("/suggestions");
  if (!answer.ok) return;
  const lists = new DOMParser().parseFromString(await answer.text(), "text/html").querySelectorAll("datalist");
  document.body.append(...lists);
}

/**
 * Browsers give the clipboard only to HTTPS and to this machine. Elsewhere the text is selected.
 * @param {Element} source
 * @returns {Promise<string>} What to tell the person.
 */
async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    return "Copied.";
  } catch {
    getSelection()?.selectAllChildren(source);
    return "It is selected. Press Ctrl-C.";
  }
}

document.querySelector(".scope details")?.addEventListener("toggle", suggest, { once: true });
for (const button of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-copy]"))) {
  const source = document.getElementById(button.dataset.copy ?? "");
  button.hidden = !source;
  button.addEventListener("click", async () => source && document.getElementById("copied")?.replaceChildren(await copy(source)));
}

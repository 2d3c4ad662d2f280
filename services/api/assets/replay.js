// The time control. It fetches the page of another moment, and swaps in the parts that differ, so it keeps the focus.

const PARTS = ["chips", "chart", "steps", "moment"];
const KEYS_ACROSS = 100;

const slider = /** @type {HTMLInputElement} */ (document.getElementById("time"));
const start = Date.parse(slider.dataset.from ?? "");
let loading = new AbortController();

/** @returns {string} The slider's time, in RFC 3339. */
function time() {
  return new Date(start + slider.valueAsNumber * 1000).toISOString().replace(".000", "");
}

/** @returns {void} */
function preview() {
  const clock = time().slice(0, 19).replace("T", " ");
  slider.setAttribute("aria-valuetext", clock);
  document.getElementById("clock")?.replaceChildren(clock);
  for (const end of ["x1", "x2"]) {
    document.getElementById("cursor")?.setAttribute(end, `${(100 * slider.valueAsNumber) / (Number(slider.max) || 1)}%`);
  }
}

/**
 * @param {URL} address
 * @returns {Promise<void>}
 */
async function seek(address) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const text = await fetch(address, { signal }).then((answer) => (answer.ok ? answer.text() : "")).catch(() => "");
  if (signal.aborted) return;
  // Loading it whole shows why it failed.
  if (!text) return location.assign(address);

  const page = new DOMParser().parseFromString(text, "text/html");
  const focused = document.activeElement?.id ?? "";
  for (const id of PARTS) document.getElementById(id)?.replaceWith(page.getElementById(id) ?? "");
  document.querySelector("header nav")?.replaceWith(page.querySelector("header nav") ?? "");
  slider.value = page.getElementById("time")?.getAttribute("value") ?? "";
  document.getElementById(focused)?.focus();
  history.replaceState(null, "", address);
}

/** @returns {void} */
function seekSlider() {
  const address = new URL(slider.dataset.page ?? "", location.href);
  address.searchParams.set("at", time());
  seek(address);
}

slider.hidden = false;
preview();
slider.addEventListener("input", preview);
slider.addEventListener("change", seekSlider);
// By itself it would move one second for each key.
slider.addEventListener("keydown", (event) => {
  const direction = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
  if (!direction || event.altKey) return;
  event.preventDefault();
  slider.valueAsNumber += direction * Math.ceil(Number(slider.max) / KEYS_ACROSS);
  preview();
  seekSlider();
});
document.addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a[data-seek]");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  seek(new URL(link.href));
});

// The time control. It fetches the page of another moment, and swaps in the parts that differ, so it keeps the focus.

const PARTS = ["filters", "chips", "chart", "steps", "moment"];
const KEYS_ACROSS = 100;

const slider = /** @type {HTMLInputElement} */ (document.getElementById("time"));
const [start, end] = [slider.dataset.from, slider.dataset.to].map((time) => Date.parse(time ?? ""));
let loading = new AbortController();

/** @returns {string} The slider's time, in RFC 3339. Its last step is to the very end of the window. */
function time() {
  const at = slider.value === slider.max ? end : start + slider.valueAsNumber * 1000;
  return new Date(at).toISOString().replace(".000", "");
}

/**
 * @param {boolean} isLoading
 * @returns {void}
 */
function showLoading(isLoading) {
  document.getElementById("moment")?.setAttribute("aria-busy", String(isLoading));
  document.getElementById("loading")?.replaceChildren(isLoading ? "Loading…" : "");
}

/** @returns {void} */
function preview() {
  const clock = time().slice(0, 19).replace("T", " ");
  slider.setAttribute("aria-valuetext", clock);
  document.getElementById("clock")?.replaceChildren(clock);
  for (const name of ["x1", "x2"]) {
    document.getElementById("cursor")?.setAttribute(name, `${(100 * slider.valueAsNumber) / (Number(slider.max) || 1)}%`);
  }
}

/**
 * @param {URL} address
 * @returns {Promise<void>}
 */
async function seek(address) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  showLoading(true);
  const text = await fetch(address, { signal }).then((answer) => (answer.ok ? answer.text() : "")).catch(() => "");
  if (signal.aborted) return;
  // Loading it whole shows why it failed.
  if (!text) return location.assign(address);

  const page = new DOMParser().parseFromString(text, "text/html");
  const focused = document.activeElement?.id ?? "";
  for (const id of PARTS) document.getElementById(id)?.replaceWith(page.getElementById(id) ?? "");
  document.querySelector("header nav")?.replaceWith(page.querySelector("header nav") ?? "");
  slider.value = page.getElementById("time")?.getAttribute("value") ?? "";
  slider.setAttribute("aria-valuetext", document.getElementById("clock")?.textContent ?? "");
  showLoading(false);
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
document.getElementById("window")?.addEventListener("submit", () => showLoading(true));
// A page that the Back button restores is as it was left.
addEventListener("pageshow", () => showLoading(false));
document.addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a[data-seek]");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  seek(new URL(link.href));
});

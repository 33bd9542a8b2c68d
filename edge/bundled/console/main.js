// Signs in, and puts up the frame. The views are fetched only once the state and STOP are there.

import { fill, html, redraw } from "./dom.js";
import { frame, lostStop } from "./frame.js";
import { apart } from "./isolation.js";
import { Station } from "./station.js";
import { unconfirmedStopAt } from "./stop.js";

let station = null;

function signOut(problem) {
  station?.end();
  station = null;
  sessionStorage.removeItem("token");
  document.title = "stationd";
  const token = html("input", { type: "password", required: true, autocomplete: "off" });
  const stopAt = unconfirmedStopAt();
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(token.value.trim());
  };
  const form = html(
    "form.panel.sign-in",
    { onsubmit },
    html("h1", "stationd"),
    html("label.field", "Token", token),
    html("button.primary", "Sign in"),
    problem && html("p.outcome.bad", { role: "alert" }, problem),
    stopAt && html("p.outcome.bad", { role: "alert" }, lostStop(stopAt), " Press the e-stop on the bench."),
    html("p.note", "Make one on the station's PC with ", html("code", "stationd token add"), "."),
  );
  fill(document.body, form);
  token.focus();
}

function signIn(token) {
  if (!/^[\w.~-]+$/.test(token)) return signOut("That is not a token. Paste it alone, and whole.");
  station?.end();
  sessionStorage.setItem("token", token);
  station = new Station(token);
  station.onRefused = () => signOut("The station does not know that token, or it was revoked.");
  station.onChange = mount(station);
  station.run();
  station.onChange();
}

function mount(station) {
  const [bar, tabs, who, main] = [frame(station), html(".tabs"), html(".signed-in"), html("main", { tabindex: 0 })];
  const leave = html("button", { type: "button", onclick: () => signOut() }, "Sign out");
  fill(document.body, bar.element, html("nav", tabs, who, leave), main);
  let [loading, updateViews, focused] = [null, null, null];

  async function load() {
    try {
      updateViews = (await import("./views/index.js")).showViews(station, tabs, main);
    } catch (error) {
      fill(main, html("p.outcome.bad", { role: "alert" }, "The views could not be fetched. The top bar and STOP still work. Reload the page."));
      reportError(error);
    }
    apart(station.onChange);
  }

  function allowInput(isAllowed) {
    if (main.inert !== isAllowed) return;
    if (!isAllowed) focused = document.activeElement;
    main.inert = !isAllowed;
    if (isAllowed && document.activeElement === document.body) focused?.focus({ preventScroll: true });
  }

  return () => {
    allowInput(station.isLive);
    apart(bar.update);
    if (!station.state) return;
    const { name, simulated, you } = station.description;
    redraw(who, { name, simulated, you }, drawWho);
    loading ??= load();
    updateViews?.();
  };
}

const drawWho = ({ name, simulated, you }) => [
  html("span.name", name),
  simulated && html("span.tag.simulated", "Simulated"),
  html("span.you", [...new Set([you.name, you.role])].join(" · ").replaceAll("_", " ")),
];

/** A link's token is taken out of the address at once, so that it is not shown or bookmarked. */
function tokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) history.replaceState(null, "", location.pathname);
  return token;
}

addEventListener("hashchange", () => {
  const token = tokenFromLink();
  if (token) signIn(token);
  else station?.onChange();
});
document.addEventListener("visibilitychange", () => station?.onChange());

const token = tokenFromLink() ?? sessionStorage.getItem("token");
if (token) signIn(token);
else signOut();

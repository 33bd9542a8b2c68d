// Signs in, and shows one view at a time inside the frame.

import { fill, html, redraw } from "./dom.js";
import { frame } from "./frame.js";
import { isolated } from "./isolation.js";
import { needsAPerson } from "./parts/attention.js";
import { Station } from "./station.js";
import { actionsView } from "./views/actions.js";
import { benchView } from "./views/bench.js";
import { chartsView } from "./views/charts.js";
import { jobsView } from "./views/jobs.js";
import { rulesView } from "./views/rules.js";

const VIEWS = {
  bench: benchView,
  charts: chartsView,
  actions: actionsView,
  jobs: jobsView,
  rules: rulesView,
};

let station = null;

function signOut(problem) {
  station?.end();
  station = null;
  sessionStorage.removeItem("token");
  document.title = "stationd";
  const token = html("input", { type: "password", required: true, autocomplete: "off" });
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
  const [top, nav, main] = [frame(station), html("nav"), html("main")];
  fill(document.body, top.element, nav, main);
  let views = {};
  return () => {
    top.update();
    main.inert = !station.isLive;
    const [asked, part] = location.hash.slice(1).split("/");
    const shown = Object.hasOwn(VIEWS, asked) ? asked : "bench";
    const { description } = station;
    const waiting = station.state ? needsAPerson(station).length : 0;
    const { name, simulated, you } = description ?? {};
    redraw(nav, { shown, waiting, name, simulated, you }, drawNav);
    if (!station.state) return;
    // Views are kept, with whatever is typed in them, unless the station itself has changed.
    redraw(main, [description.devices, Object.keys(description.vessels), you], () => {
      views = Object.fromEntries(Object.entries(VIEWS).map(([key, view]) => [key, isolated(() => view(station))]));
      return Object.values(views).map((view) => view.element);
    });
    for (const [key, view] of Object.entries(views)) view.element.hidden = key !== shown;
    views[shown].update(part);
  };
}

function drawNav({ shown, waiting, name, simulated, you }) {
  const tab = (view) =>
    html(
      "a",
      { href: `#${view}`, "aria-current": view === shown && "page" },
      view,
      view === "actions" && waiting > 0 && html("span.badge", waiting),
    );
  return [
    Object.keys(VIEWS).map(tab),
    html("span.name", name),
    simulated && html("span.tag.simulated", "Simulated"),
    you && html("span.you", [...new Set([you.name, you.role])].join(" · ").replaceAll("_", " ")),
    html("button", { type: "button", onclick: () => signOut() }, "Sign out"),
  ];
}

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

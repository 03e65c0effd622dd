// Uses the dashboard in Chromium, at a desktop's width and a phone's, and prints what it saw as "width name=value".
//   node dashboard.js usual|incident URL PROFILE_FOLDER [PICTURE]
"use strict";
const {spawn} = require("node:child_process");
const {writeFileSync} = require("node:fs");
const [kind, url, profile, picture] = process.argv.slice(2);

const browser = spawn("chromium", [
  "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server", "--disable-background-networking",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profile, "--remote-debugging-pipe",
], {stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"]});

const waiting = new Map();
let input = "", lastId = 0;
browser.stdio[4].setEncoding("utf8").on("data", text => {
  const messages = (input + text).split("\0");
  input = messages.pop();
  for (const {id, result, error} of messages.map(message => JSON.parse(message))) waiting.get(id)?.(result ?? error);
});

function call(method, params, sessionId) {
  browser.stdio[3].write(JSON.stringify({id: ++lastId, method, params, sessionId}) + "\0");
  return new Promise(resolve => waiting.set(lastId, resolve));
}

// These two run in the page.
async function usual() {
  const byId = id => document.getElementById(id);
  const until = async holds => { while (!holds()) await new Promise(resolve => setTimeout(resolve, 50)); };
  const itemWith = text => [...byId("spent")?.children ?? []].find(item => item.textContent.includes(text));
  await until(() => itemWith("long_name") && itemWith("SUM(pin)") && byId("share").textContent.endsWith("%"));

  const cell = itemWith("long_name").querySelector("code"), busy = itemWith("SUM(pin)");
  cell.scrollTop = 30;
  getSelection().selectAllChildren(cell);
  const selected = String(getSelection());
  for (let changes = 0; changes < 2; ++changes) {
    const counts = busy.textContent;
    await until(() => itemWith("SUM(pin)").textContent !== counts);
  }

  const top = element => element.getBoundingClientRect().top;
  const periodOf = id => [...document.querySelectorAll(".period")].findLast(heading => top(heading) < top(byId(id)));
  const colour = id => getComputedStyle(byId(id).parentNode).backgroundColor;
  const reason = busy.lastChild.getBoundingClientRect();
  return {
    scroll: cell.isConnected && cell.scrollTop,
    selection: selected.length > 0 && String(getSelection()) === selected,
    leads: [...document.querySelectorAll("b")].every(figure => top(figure) >= top(byId("share"))),
    share: byId("share-meaning").textContent,
    periods: ["rate", "connections", "time-saved"].map(id => periodOf(id).textContent).join("|"),
    redis: byId("redis").textContent + (colour("redis") !== colour("memory") ? ", in another colour" : ""),
    alert: byId("alert").offsetHeight > 0 && byId("alert").textContent,
    reasonShows: reason.width > 100 && reason.right <= innerWidth && document.documentElement.scrollWidth <= innerWidth,
    reasons: /[0-9]% changed: \w/.test(busy.lastChild.textContent),
    absent: /absent: \w/.test(itemWith("long_name").textContent),
    needless: parseInt(byId("needless").textContent) > 0,
    old: parseInt(byId("old").textContent) > 0,
    pools: byId("pools").offsetHeight > 0 && /of 3 connections/.test(byId("pools").textContent),
    advice: byId("advice").textContent.includes("max_stale = "),
  };
}

async function incident() {
  const byId = id => document.getElementById(id);
  const until = async holds => { while (!holds()) await new Promise(resolve => setTimeout(resolve, 50)); };
  await until(() => byId("server-state")?.textContent === "down");
  const longestPeriod = [...byId("span").options].at(-1).value;
  byId("span").add(new Option("3 seconds", "3"));
  const listsOldRead = async period => {
    const before = latest;
    byId("span").value = period;
    byId("span").dispatchEvent(new Event("change"));
    await until(() => latest !== before);
    return byId("spent").textContent.includes("long_ago");
  };
  const inSeconds = await listsOldRead("3"), inDay = await listsOldRead(longestPeriod);
  await until(() => byId("timeouts").textContent === "1");

  const colour = id => getComputedStyle(byId(id).parentNode).backgroundColor;
  scrollTo(0, document.body.scrollHeight);
  const alert = byId("alert").getBoundingClientRect();
  const same = {share: 0.5, finding: "a", setting: "b", apply: "c", givesUp: "d"};
  latest.advice = [same, same];
  for (let i = 0; i < 3; ++i) draw();
  return {
    marked: ["server-state", "mismatches", "timeouts"].map(id => colour(id) !== colour("memory")),
    alert: ["server is down", "differed", "pool"].map(words => byId("alert").textContent.includes(words)),
    alertStays: scrollY > 300 && alert.top >= 0 && alert.bottom <= innerHeight,
    adviceItems: byId("advice").children.length,
    longestPeriod, inSeconds, inDay,
  };
}

async function main() {
  const look = {usual, incident}[kind];
  for (const width of look === usual ? [1280, 375] : [375]) {
    const {targetId} = await call("Target.createTarget", {url: "about:blank"});
    const {sessionId} = await call("Target.attachToTarget", {targetId, flatten: true});
    const inPage = (method, params) => call(method, params, sessionId);
    await inPage("Emulation.setDeviceMetricsOverride", {width, height: 1100, deviceScaleFactor: 1, mobile: width < 600});
    await inPage("Page.navigate", {url});
    const seen = await inPage("Runtime.evaluate", {expression: `(${look})()`, awaitPromise: true, returnByValue: true});
    for (const [name, value] of Object.entries(seen.result?.value ?? {error: JSON.stringify(seen)}))
      console.log(`${width} ${name}=${value}`);
    if (picture) writeFileSync(`${picture}-${width}.png`, (await inPage("Page.captureScreenshot")).data, "base64");
  }
}

const limit = setTimeout(() => { console.log("the page never showed what was waited for"); browser.kill(); }, 120000);
main().finally(() => { clearTimeout(limit); call("Browser.close"); });

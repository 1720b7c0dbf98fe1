"""The fixed parts of the HTML page: style, script, and a policy that lets nothing else run or load."""

from base64 import b64encode
from hashlib import sha256

STYLE = """
:root { color-scheme: light dark; --page: #f4f4f1; --card: #fff; --ink: #1f2328; --faint: #6b7280;
  --rule: #e3e3de; --line: 42%; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14161a; --card: #1e2127; --ink: #e4e6ea; --faint: #9aa1ac; --rule: #32363e; --line: 65%; }
}
body { margin: 0 auto; padding: 1.5rem 1rem; max-width: 58rem; background: var(--page); color: var(--ink);
  font: 16px/1.5 system-ui, sans-serif; }
h1 { margin: 0; font-size: 1.3rem; }
h2 { display: inline; margin-right: .5rem; font-size: 1.05rem; }
header p { margin: .3rem 0 0; color: var(--faint); font-size: .875rem; }
small { color: var(--faint); }
article { margin-top: 1.25rem; border: 1px solid var(--rule); border-radius: 8px; background: var(--card);
  overflow-wrap: anywhere; }
article header { padding: .8rem 1.25rem; border-bottom: 1px solid var(--rule); }
.topic { margin-right: .4rem; padding: .1rem .5rem; border-radius: 1rem; background: var(--ink);
  color: var(--card); }
ol { margin: 0; padding: .75rem 1.25rem .75rem 4rem; }
li { padding: .15rem .4rem; line-height: 2.1; white-space: pre-wrap; unicode-bidi: plaintext; }
li::marker { color: var(--faint); font-size: .75rem; }
[data-tip]:not(.mention):hover { border-radius: 2px; background: #8883; }
.tagged { font-weight: 700; }
.mention { --colour: hsl(var(--hue) 70% var(--line)); padding: calc(var(--inside, 0) * 3px) 2px;
  border-bottom: 2px solid var(--colour); border-radius: 4px 4px 0 0;
  background: hsl(var(--hue) 85% 58% / .17); }
.mention:not(.continues, .single)::after { content: attr(data-chain); margin-left: 2px; color: var(--colour);
  font-size: .65rem; font-weight: 600; line-height: 0; vertical-align: sub; }
.single { --colour: var(--faint); border-bottom: 1px dotted var(--faint); background: none; }
#tip { position: fixed; max-width: 22rem; padding: .45rem .7rem; border-radius: 6px; background: var(--ink);
  color: var(--card); font-size: .8rem; white-space: pre-line; overflow-wrap: anywhere;
  pointer-events: none; }
"""

SCRIPT = """
const tip = document.getElementById("tip");
const highlight = document.head.appendChild(document.createElement("style"));
const chainOf = mention =>
  mention && `#${mention.closest("article").id} [data-chain="${mention.dataset.chain}"]`;
let pinned = null;

function show(target) {
  const chains = [pinned, chainOf(target.closest(".mention"))].filter(Boolean);
  const rule = chains.length ? `${chains} { outline: 2px solid var(--colour); outline-offset: -2px;
    background: hsl(var(--hue) 90% 60% / .5); }` : "";
  if (highlight.textContent !== rule) highlight.textContent = rule;

  const lines = [];
  for (let node = target; node; node = node.parentElement) if (node.dataset.tip) lines.push(node.dataset.tip);
  tip.textContent = lines.join("\\n");
  tip.hidden = !lines.length;
  const box = target.getBoundingClientRect();
  tip.style.left = "0";
  const fitsBelow = box.bottom + tip.offsetHeight + 10 < innerHeight;
  tip.style.top = `${fitsBelow ? box.bottom + 10 : box.top - tip.offsetHeight - 10}px`;
  tip.style.left = `${Math.max(0, Math.min(box.left, innerWidth - tip.offsetWidth - 20))}px`;
}

addEventListener("mouseover", event => show(event.target));
addEventListener("scroll", () => { tip.hidden = true; });
addEventListener("click", event => {
  const chain = chainOf(event.target.closest(".mention"));
  pinned = chain === pinned ? null : chain;
  show(event.target);
});
"""

_SCRIPT_HASH = b64encode(sha256(SCRIPT.encode()).digest()).decode()

PAGE_START = f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{_SCRIPT_HASH}'">
<title>Annotated text</title>
<style>{STYLE}</style>
</head>
<body>
<div id="tip" role="tooltip" hidden></div>
<script>{SCRIPT}</script>
<header>
<h1>Annotated text</h1>
<p>Point at a word for its annotations. Mentions of one chain share a colour and a number; click one to keep
its chain lit. Words in <b>bold</b> get a coreference tag.</p>
</header>
"""
PAGE_END = "</body>\n</html>\n"

// Zooming and search for the flame graph. Names are only ever read and written as text.
'use strict';
(function () {
  const byId = id => document.getElementById(id);
  const [left, plotWidth, characterWidth] =
    byId('frames').getAttribute('data-layout').split(' ').map(Number);
  const frames = Array.from(byId('frames').children, group => {
    const [title, box, label] = group.children;
    const [start, share] = group.getAttribute('data-span').split(' ').map(Number);
    const [name, ...facts] = title.textContent.split('\n');
    return {group, box, label, start, share, name, facts, y: Number(box.getAttribute('y'))};
  });
  if (!frames.length)
    return;
  const SLACK = 1e-8; // spans are rounded
  const HINT = 'Click a frame to zoom in. Callers are above their callees.';
  let focus = frames[0], wanted = '', resting = HINT;

  function fitted(text, room) {
    const characters = Array.from(text);
    if (characters.length <= room)
      return text;
    return room < 4 ? '' : characters.slice(0, Math.floor(room) - 1).join('') + '…';
  }

  function holds(outer, inner) {
    return outer.y <= inner.y && outer.start <= inner.start + SLACK &&
      outer.start + outer.share >= inner.start + inner.share - SLACK;
  }

  function draw() {
    let found = 0, foundUpTo = 0;
    for (const frame of frames) {
      const isFound = wanted && frame.y > 0 && frame.name.toLowerCase().includes(wanted);
      // Frames come depth first, so one within an earlier match is not counted again.
      if (isFound && frame.start >= foundUpTo - SLACK) {
        found += frame.share;
        foundUpTo = frame.start + frame.share;
      }
      const isAbove = frame !== focus && holds(frame, focus);
      const isShown = isAbove || holds(focus, frame);
      frame.group.setAttribute('display', isShown ? 'inline' : 'none');
      if (!isShown)
        continue;
      const x = left + (isAbove ? 0 : (frame.start - focus.start) / focus.share * plotWidth);
      const width = isAbove ? plotWidth : frame.share / focus.share * plotWidth;
      frame.group.setAttribute('class',
        [isAbove && 'above', isFound && 'found', width < 2 && 'thin'].filter(Boolean).join(' '));
      frame.box.setAttribute('x', x);
      frame.box.setAttribute('width', width);
      frame.label.setAttribute('x', x + 4);
      frame.label.textContent = fitted(frame.name, (width - 6) / characterWidth);
    }
    resting = wanted ? `“${wanted}” is in ${(100 * found).toFixed(2)}% of the whole.` : HINT;
    byId('status').textContent = resting;
    byId('reset').textContent = focus === frames[0] && !wanted ? '' : 'Reset (Esc)';
  }

  function reset() {
    focus = frames[0];
    wanted = '';
    draw();
  }

  function search() {
    wanted = (window.prompt('Find functions whose name contains:', wanted) ?? wanted).toLowerCase();
    draw();
  }

  for (const frame of frames) {
    frame.group.addEventListener('click', () => {
      focus = frame;
      draw();
    });
    frame.group.addEventListener('mouseenter', () => {
      byId('status').textContent = [fitted(frame.name, 100), ...frame.facts].join(' · ');
    });
  }
  byId('frames').addEventListener('mouseleave', () => byId('status').textContent = resting);
  byId('reset').addEventListener('click', reset);
  byId('search').addEventListener('click', search);
  byId('search').textContent = 'Search (Ctrl+F)';
  window.addEventListener('keydown', event => {
    if (event.key === 'Escape') {
      reset();
    } else if (event.key === 'f' && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      search();
    }
  });
  draw();
})();

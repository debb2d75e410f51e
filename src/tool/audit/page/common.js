'use strict';
// Names come from the audited file, so they only ever reach the page as text nodes.

const byId = id => document.getElementById(id);

function element(tag, className, ...children)
{
    const node = document.createElement(tag);
    if (className)
        node.className = className;
    node.append(...children);
    return node;
}

const swatch = kind => element('i', kind);
const formatCount = count => count.toLocaleString('en-US');
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function formatShare(part, whole, digits = 1)
{
    const percent = whole ? 100 * part / whole : 0;
    const least = 10 ** -digits;
    return part && percent < least / 2 ? `<${least.toFixed(digits)}%` : `${percent.toFixed(digits)}%`;
}

function formatSize(bytes)
{
    const unit = clamp(Math.floor(Math.log2(bytes) / 10), 0, 3);
    return `${+ (bytes / 1024 ** unit).toFixed(unit ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB'][unit]}`;
}

// A row of buttons of which one is pressed. `choose` is called for the first at once.
function offerChoices(parent, labels, choose)
{
    const buttons = labels.map(label => element('button', '', label));
    const press = chosen => {
        buttons.forEach((button, index) => button.setAttribute('aria-pressed', index === chosen));
        choose(chosen);
    };
    buttons.forEach((button, index) => button.addEventListener('click', () => press(index)));
    parent.replaceChildren(...buttons);
    press(0);
}

function showTooltip(event, lines)
{
    const tooltip = byId('tooltip');
    tooltip.replaceChildren(...lines.filter(Boolean).map(line => element('div', '', line)));
    tooltip.hidden = false;
    tooltip.style.left = '0';
    const fitsBelow = event.clientY + 18 + tooltip.offsetHeight < innerHeight;
    tooltip.style.left = `${clamp(event.clientX + 14, 4, innerWidth - tooltip.offsetWidth - 20)}px`;
    tooltip.style.top = `${fitsBelow ? event.clientY + 18 : event.clientY - 10 - tooltip.offsetHeight}px`;
}

function hideTooltip()
{
    byId('tooltip').hidden = true;
}

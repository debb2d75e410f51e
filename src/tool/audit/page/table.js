// The list of functions. Only the rows in sight exist, so its length does not matter.

const ROW_HEIGHT = 26;
const MAX_SCROLL_HEIGHT = 8e6; // browsers refuse much taller elements

const COLUMNS = [
    {title : 'Function', style : 'code', key : (b, i) => b.nameOf(i)},
    {title : 'Source', key : (b, i) => b.sourceOf(i), text : (b, i) => b.sourceOf(i).split('/').slice(-2).join('/')},
    {title : 'Class', key : (b, i) => b.classOf(i), hasSwatch : true},
    {
        title : 'Samples',
        style : 'number',
        key : (b, i) => b.samples[i],
        text : (b, i) => b.samples[i] ? b.shareOf(b.samples[i]) : ''
    },
    {title : 'Bytes', style : 'number', key : (b, i) => b.size[i], text : (b, i) => formatCount(b.size[i])},
    {title : 'Fault', key : (b, i) => b.faultOf(i) || '~', text : (b, i) => b.faultOf(i)},
    {
        title : 'Cost',
        style : 'number',
        key : (b, i) => b.cost[i],
        text : (b, i) => b.faultOf(i) && b.shareOf(b.cost[i])
    },
    {title : 'Address', style : 'number code', key : (b, i) => i, text : (b, i) => b.addressAt(b.start[i])},
];

const FILTERS = {
    All : () => true,
    Hot : (b, i) => b.classOf(i) === 'hot',
    Neutral : (b, i) => b.classOf(i) === 'neutral',
    Cold : (b, i) => b.classOf(i) === 'cold',
    Misplaced : (b, i) => b.faultOf(i) !== '',
};

class FunctionTable
{
    constructor(builds, onChoose)
    {
        Object.assign(this,
                      {build : builds[0], onChoose, order : [], filter : FILTERS.All, column : COLUMNS[3], sign : -1});
        this.headings = COLUMNS.map(column => {
            const heading = element('button', column.style, column.title);
            heading.setAttribute('role', 'columnheader');
            heading.addEventListener('click', () => this.sortBy(column));
            return heading;
        });
        byId('functions').classList.toggle('no-sources', builds.every(build => build.files.length === 1));
        byId('columns').append(...this.headings);
        byId('scroller').addEventListener('scroll', () => this.draw());
        byId('scroller').addEventListener('pointerleave', hideTooltip);
        byId('search').addEventListener('input', () => this.select());
        offerChoices(byId('filters'), Object.keys(FILTERS), chosen => {
            this.filter = Object.values(FILTERS)[chosen];
            this.select();
        });
        offerChoices(byId('builds'), [ 'After', 'Before' ], chosen => {
            this.build = builds[chosen];
            this.sort();
        });
        byId('builds').hidden = builds.length < 2;
    }

    sortBy(column)
    {
        this.sign = column === this.column ? -this.sign : column.style === 'number' ? -1 : 1;
        this.column = column;
        this.sort();
    }

    sort()
    {
        const {build, column, sign} = this;
        const keys = Array.from({length : build.count}, (_, i) => column.key(build, i));
        this.order = keys.map((_, i) => i).sort((a, b) => keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : a - b);
        this.headings.forEach(heading => heading.removeAttribute('aria-sort'));
        this.headings[COLUMNS.indexOf(column)].setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
        this.select();
    }

    // Each word must be somewhere in a function's names or source file, in any case.
    select()
    {
        const {build} = this;
        const words = byId('search').value.split(/\s+/).filter(Boolean);
        const patterns = words.map(word => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i'));
        const has = (i, pattern) => build.names[i].some(name => pattern.test(name)) || pattern.test(build.sourceOf(i));
        this.shown = this.order.filter(i => this.filter(build, i) && patterns.every(pattern => has(i, pattern)));
        const part = this.shown.length < build.count ? `${formatCount(this.shown.length)} of ` : '';
        byId('row-count').textContent = `${part}${formatCount(build.count)}. Click a row to see it on the map.`;
        byId('spacer').style.height = `${Math.min(this.shown.length * ROW_HEIGHT, MAX_SCROLL_HEIGHT)}px`;
        byId('scroller').scrollTop = 0;
        this.draw();
    }

    makeRow(index)
    {
        const {build} = this;
        const row = element('div', 'row', ...COLUMNS.map(column => {
            const text = (column.text ?? column.key)(build, index);
            const cell = element('span', column.style, column.hasSwatch ? swatch(text) : '', text);
            cell.setAttribute('role', 'cell');
            return cell;
        }));
        row.setAttribute('role', 'row');
        row.addEventListener('click', () => this.onChoose(build, index));
        row.firstChild.addEventListener('pointermove', event => showTooltip(event, build.describe(index)));
        row.firstChild.addEventListener('pointerleave', hideTooltip);
        return row;
    }

    draw()
    {
        const {scrollTop, clientHeight} = byId('scroller');
        const height = this.shown.length * ROW_HEIGHT;
        const stretch = height > MAX_SCROLL_HEIGHT ? (height - clientHeight) / (MAX_SCROLL_HEIGHT - clientHeight) : 1;
        const first = Math.floor(scrollTop * stretch / ROW_HEIGHT);
        const visible = this.shown.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1);
        byId('rows').style.top = `${scrollTop - scrollTop * stretch % ROW_HEIGHT}px`;
        byId('rows').replaceChildren(...visible.map(index => this.makeRow(index)));
    }
}

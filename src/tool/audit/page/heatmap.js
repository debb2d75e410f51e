// A stretch of the text, wrapped over rows like prose. From afar it is cells; from near, functions.

const RAMP =
    [ [ 59, 36, 104 ], [ 130, 38, 129 ], [ 204, 63, 104 ], [ 245, 122, 62 ], [ 253, 190, 70 ], [ 255, 246, 190 ] ];
const MAP_COLORS = {
    ground : '#10141c',
    neutral : '#262d3d',
    hot : '#5b3040',
    cold : '#1f4e79',
    fault : '#4ff0ff',
    marked : '#16c95f'
};
const MAP_FONT = '11px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';
const CELL_PITCH = 8;
const FUNCTION_ROWS = 12;
const MAX_DRAWN_FUNCTIONS = 400;
const LEAST_VIEW = 256;

// On a log scale around the density of hot code as a whole, so that a colour means the same at every zoom.
function heatLevel(density, typical)
{
    return clamp((Math.log10(density / typical) + 3) / 4.25, 0, 1);
}

function rampColor(level)
{
    const position = level * (RAMP.length - 1);
    const low = Math.min(Math.floor(position), RAMP.length - 2);
    return `rgb(${RAMP[low].map((value, i) => Math.round(value + (RAMP[low + 1][i] - value) * (position - low)))})`;
}

// Parameters go first, then scopes, since the end of a name says most.
function fitLabel(name, room)
{
    let bare = name.replaceAll('(anonymous namespace)::', '');
    for (let last; bare !== last;)
        [last, bare] = [ bare, bare.replace(/(?<=\w) ?<[^<>]*>/g, '') ];
    const parts = bare.replace(/(?<=.)\(.*/, '').split('::');
    const choices = [ name, ...parts.map((_, i) => parts.slice(i).join('::')) ];
    return choices.find(choice => choice.length <= room) ?? `${parts.at(-1).slice(0, Math.max(room - 1, 0))}\u2026`;
}

function freshContext(canvas)
{
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const context = canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    context.fillStyle = MAP_COLORS.ground;
    context.fillRect(0, 0, canvas.clientWidth, canvas.clientHeight);
    return context;
}

class HeatMap
{
    constructor(build, label, typicalDensity)
    {
        Object.assign(this, {build, typicalDensity, start : 0, length : build.length, marked : -1, drag : null});
        this.range = element('span', 'hint');
        this.overview = element('canvas', 'overview');
        this.detail = element('canvas', 'detail');
        this.detail.tabIndex = 0;
        this.detail.setAttribute('aria-label', `Heat map of ${label}`);
        const buttons = [ [ '+', 1 / 4 ], [ '\u2212', 4 ] ].map(([ text, factor ]) => {
            const button = element('button', '', text);
            button.addEventListener('click', () => this.zoom(factor));
            return button;
        });
        const title =
            element('div', 'title', element('b', '', label), this.range, element('div', 'choices', ...buttons));
        this.node = element('div', 'map', title, this.overview, this.detail);
        this.listen();
    }

    listen()
    {
        const on = (type, action) => this.detail.addEventListener(type, action, {passive : false});
        on('pointerdown', event => this.drag = event.button ? null : {event, from : this.offsetAt(event)});
        on('pointermove', event => this.hover(event));
        on('pointerup', event => this.release(event));
        on('pointerleave', () => this.release(null));
        on('wheel', event => {
            if (!event.ctrlKey && !event.metaKey)
                return;
            event.preventDefault();
            this.zoom(Math.exp(clamp(event.deltaY, -60, 60) / 100), this.offsetAt(event));
        });
        on('keydown', event => {
            const factor = {'+' : 1 / 2, '=' : 1 / 2, '-' : 2}[event.key];
            const step = {ArrowLeft : -1, ArrowRight : 1}[event.key];
            if (factor)
                this.zoom(factor);
            else if (step)
                this.show(this.start + step * this.length / 4, this.length);
        });
        const pan = event => {
            if (event.buttons === 1)
                this.show(event.offsetX / this.overview.clientWidth * this.build.length - this.length / 2, this.length);
        };
        this.overview.addEventListener('pointerdown', pan);
        this.overview.addEventListener('pointermove', pan);
    }

    show(start, length)
    {
        this.length = Math.min(Math.max(length, LEAST_VIEW), this.build.length);
        this.start = clamp(start, 0, this.build.length - this.length);
        this.draw();
    }

    zoom(factor, pivot = this.start + this.length / 2)
    {
        const length = Math.max(this.length * factor, LEAST_VIEW);
        this.show(pivot - (pivot - this.start) * length / this.length, length);
    }

    // Strays would stretch the view over the whole text, so they are left out.
    showHotCode()
    {
        const isHot = (_, index) => this.build.classOf(index) === 'hot' && !this.build.faultOf(index);
        const first = this.build.kind.findIndex(isHot);
        const length = first < 0 ? 0 : this.build.end(this.build.kind.findLastIndex(isHot)) - this.build.start[first];
        if (length)
            this.show(this.build.start[first], length);
    }

    showFunction(index)
    {
        const length = Math.max(this.build.size[index] * 6, 16384);
        this.marked = index;
        if (index >= 0)
            this.show(this.build.start[index] + (this.build.size[index] - length) / 2, length);
    }

    offsetAt(event)
    {
        const box = this.detail.getBoundingClientRect();
        const row = clamp(Math.floor((event.clientY - box.top) / box.height * this.rows), 0, this.rows - 1);
        return this.start + (row + clamp((event.clientX - box.left) / box.width, 0, 0.9999)) / this.rows * this.length;
    }

    release(event)
    {
        const drag = this.drag;
        this.drag = null;
        hideTooltip();
        if (!drag || !event)
            return drag && this.draw();
        const to = this.offsetAt(event);
        if (Math.hypot(event.clientX - drag.event.clientX, event.clientY - drag.event.clientY) < 5)
            this.zoom(event.shiftKey ? 6 : 1 / 6, to);
        else
            this.show(Math.min(drag.from, to), Math.abs(to - drag.from));
    }

    hover(event)
    {
        const offset = this.offsetAt(event);
        if (this.drag) {
            const context = this.draw();
            context.fillStyle = '#ffffff50';
            this.forEachBox(Math.min(this.drag.from, offset), Math.max(this.drag.from, offset),
                            (...box) => context.fillRect(...box));
        }
        showTooltip(event, this.columns ? this.describeCell(offset) : this.describeFunction(offset));
    }

    describeFunction(offset)
    {
        const {build} = this;
        const index = build.firstFrom(offset);
        if (index < build.count && build.start[index] <= offset)
            return build.describe(index);
        return [
            build.addressAt(offset),
            `padding or unnamed code in ${build.summary.sections[build.sectionAt(offset)].name}`
        ];
    }

    describeCell(offset)
    {
        const {build} = this;
        const size = this.length / (this.rows * this.columns);
        const cell = Math.floor((offset - this.start) / size);
        const start = this.start + cell * size;
        const first = build.firstFrom(start);
        let best = first;
        let last = first;
        for (; last < build.count && build.start[last] < start + size; last++)
            if ((build.samples[last] - build.samples[best] || build.size[last] - build.size[best]) > 0)
                best = last;
        if (last === first)
            return this.describeFunction(offset);
        return [
            build.nameOf(best),
            last - first > 1 &&
                `${build.samples[best] ? 'busiest' : 'largest'} of ${counted(last - first, 'function')}`,
            `${formatSize(size)} at ${build.addressAt(start)}, with ${
                build.shareOf(this.cells.samples[cell])} of the samples`
        ];
    }

    // Sums the samples and each class's bytes over `count` equal cells.
    sumCells(start, length, count)
    {
        const {build} = this;
        const size = length / count;
        const cells = {size, samples : new Float64Array(count)};
        for (const name of CLASSES)
            cells[name] = new Float64Array(count);
        for (let index = build.firstFrom(start); index < build.count && build.start[index] < start + length; index++) {
            const from = build.start[index] - start;
            const to = from + Math.max(build.size[index], 1);
            const bytes = cells[build.classOf(index)];
            for (let cell = Math.max(Math.floor(from / size), 0); cell < count && cell * size < to; cell++) {
                const overlap = Math.min(to, (cell + 1) * size) - Math.max(from, cell * size);
                cells.samples[cell] += build.samples[index] * overlap / (to - from);
                bytes[cell] += overlap;
            }
        }
        return cells;
    }

    cellColor(cells, cell)
    {
        const largest = CLASSES.reduce((a, b) => cells[b][cell] > cells[a][cell] ? b : a);
        if (cells.samples[cell] > 0 && (largest !== 'cold' || cells.hot[cell]))
            return rampColor(heatLevel(cells.samples[cell] / cells.size, this.typicalDensity));
        return cells[largest][cell] ? MAP_COLORS[largest] : MAP_COLORS.ground;
    }

    // Calls `visit` with the x, y, width and height of each row's part of a stretch of the text.
    forEachBox(from, to, visit)
    {
        const [first, last] = [ from, to ].map(offset => clamp((offset - this.start) / this.length, 0, 1) * this.rows);
        const height = this.height / this.rows;
        for (let row = Math.floor(first); row < last; row++) {
            const left = Math.max(first - row, 0) * this.width;
            visit(left, row * height, Math.min(last - row, 1) * this.width - left, height);
        }
    }

    drawCells(context)
    {
        this.cells = this.sumCells(this.start, this.length, this.rows * this.columns);
        const edge = (index, count, length) => Math.round(index * length / count);
        for (let cell = 0; cell < this.rows * this.columns; cell++) {
            const column = cell % this.columns;
            const left = edge(column, this.columns, this.width);
            context.fillStyle = this.cellColor(this.cells, cell);
            context.fillRect(left, edge(Math.floor(cell / this.columns), this.rows, this.height),
                             edge(column + 1, this.columns, this.width) - left - 1, CELL_PITCH - 1);
        }
    }

    drawFunction(context, index)
    {
        const {build} = this;
        const isWarm = build.samples[index] > 0 && build.classOf(index) !== 'cold';
        const level =
            isWarm ? heatLevel(build.samples[index] / Math.max(build.size[index], 1), this.typicalDensity) : 0;
        let widest = [ 0, 0, 0, 0 ];
        this.forEachBox(build.start[index], build.end(index), (x, y, width, height) => {
            context.fillStyle = isWarm ? rampColor(level) : MAP_COLORS[build.classOf(index)];
            context.fillRect(x, y + 1, Math.max(width - 1, 1), height - 2);
            context.fillStyle = MAP_COLORS.fault;
            if (build.faultOf(index))
                context.fillRect(x, y + height - 3, Math.max(width - 1, 1), 2);
            if (width > widest[2])
                widest = [ x, y, width, height ];
        });
        const [x, y, width, height] = widest;
        const room = Math.floor((width - 7) / context.measureText('m').width);
        const name = fitLabel(build.nameOf(index), room);
        context.fillStyle = level > 0.55 ? '#1a1020' : isWarm ? '#fff' : '#aab4c6';
        if (room >= 6 || (name && !name.endsWith('\u2026')))
            context.fillText(name, x + 3, y + height / 2);
    }

    drawOverview()
    {
        const context = freshContext(this.overview);
        const {clientWidth : width, clientHeight : height} = this.overview;
        if (this.overviewCells?.samples.length !== width)
            this.overviewCells = this.sumCells(0, this.build.length, width);
        for (let x = 0; x < width; x++) {
            context.fillStyle = this.cellColor(this.overviewCells, x);
            context.fillRect(x, 0, 1, height);
        }
        if (this.length === this.build.length)
            return;
        const left = this.start / this.build.length * width;
        const span = this.length / this.build.length * width;
        context.fillStyle = '#10141c99';
        context.fillRect(0, 0, left, height);
        context.fillRect(left + span, 0, width, height);
        context.strokeStyle = '#fff';
        context.strokeRect(left - 0.5, 0.5, span + 1, height - 1);
    }

    draw()
    {
        const {build} = this;
        const end = this.start + this.length;
        const first = build.firstFrom(this.start);
        const last = Math.min(build.firstFrom(end) + 1, build.count);
        const isNear = last - first <= MAX_DRAWN_FUNCTIONS;
        ({clientWidth : this.width, clientHeight : this.height} = this.detail);
        this.rows = isNear ? FUNCTION_ROWS : Math.floor(this.height / CELL_PITCH);
        this.columns = isNear ? 0 : Math.max(Math.floor(this.width / CELL_PITCH), 1);
        this.range.textContent = `${formatSize(this.length)} from ${build.addressAt(this.start)}`;
        this.drawOverview();

        const context = freshContext(this.detail);
        Object.assign(context,
                      {font : MAP_FONT, textBaseline : 'middle', strokeStyle : MAP_COLORS.marked, lineWidth : 3});
        if (!isNear)
            this.drawCells(context);
        for (let index = first; isNear && index < last; index++)
            this.drawFunction(context, index);
        if (this.marked >= 0)
            this.forEachBox(build.start[this.marked], build.end(this.marked), (...box) => context.strokeRect(...box));
        return context;
    }
}

// The baseline comes first, since it is the "before".
function addHeatMaps(builds)
{
    const {hot} = builds[0].summary.classes;
    const {bytes, samples} = hot.samples ? hot : builds[0].summary.text;
    const prefixes = builds.length > 1 ? [ 'After: ', 'Before: ' ] : [ '' ];
    const maps = builds.map((build, i) => new HeatMap(build, prefixes[i] + build.summary.binary, samples / bytes));
    byId('maps').append(...maps.map(map => map.node).reverse());
    byId('ramp').style.background = `linear-gradient(to right, ${RAMP.map(color => `rgb(${color})`)})`;
    byId('show-all').addEventListener('click', () => maps.forEach(map => map.show(0, Infinity)));
    byId('show-hot').addEventListener('click', () => maps.forEach(map => map.showHotCode()));
    const drawAll = () => maps.forEach(map => map.draw());
    drawAll();
    new ResizeObserver(drawAll).observe(byId('maps'));
    return maps;
}

// Uses much of an interpreter in turn: objects, strings, expressions, JSON, sorting, errors and the compiler.
var state = Number(seed);
function below(limit)
{
    state = state * 16807 % 2147483647;
    return state % limit;
}
var steps = [
    function(item) {
        return JSON.parse(JSON.stringify(item)).name.length;
    },
    function(item) {
        return item.name
            .replace(/[aeiou]+/g,
                     function(s) {
                         return s.toUpperCase();
                     })
            .length;
    },
    function(item) {
        return item.values.slice()
            .sort(function(a, b) {
                return a - b;
            })
            .join()
            .length;
    },
    function(item) {
        return eval('(function(x) { return x * ' + below(9) + ' + 1; })')(item.id);
    },
    function(item) {
        return new Date(item.id * 1e8).toISOString().split('-').length;
    },
    function(item) {
        return encodeURIComponent(item.name + ' ' + (item.id / 7).toFixed(3)).length;
    },
    function(item) {
        return Object.keys(item)
            .map(function(key) {
                return key.charCodeAt(0);
            })
            .pop();
    },
    function(item) {
        try {
            return item.missing.field;
        } catch (error) {
            return error.message.length;
        }
    }
];
var total = 0;
for (var i = 0; i < 20000; i++)
    total += steps[below(steps.length)](
        {id : i, name : 'item' + below(1e6).toString(36), values : [ below(99), below(99), i ]});
total;

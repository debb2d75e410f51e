# Meson has no linker launcher, so hotcold goes ahead of the compiler. Compiles pass straight through it.
#     CC="hotcold link -p $PWD/../../fixtures/lisp/lisp.prof -- cc" meson setup build
project('lisp', 'c', default_options: ['buildtype=debugoptimized'])

sources = '../../fixtures/lisp'
inputs = []
foreach name : ['errors', 'eval', 'heap', 'lists', 'main', 'numbers', 'printer', 'reader', 'strings', 'vectors']
  inputs += sources / name + '.c'
endforeach

executable('lisp', inputs, c_args: '-ffunction-sections', link_depends: sources / 'lisp.prof')

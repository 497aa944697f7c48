#!/bin/sh
# Replaces static/lib with the upstream bundles, at the versions in package.json. Requires npm.
set -eu
cd "$(dirname "$0")"
npm install
lib=static/lib
rm -rf $lib

# copy_package PACKAGE FILE... copies the package's licence and each FILE.
copy_package() {
  source_directory=node_modules/$1 target_directory=$lib/$(basename "$1")
  shift
  mkdir -p "$target_directory"
  for file in LICENSE "$@"; do cp "$source_directory/$file" "$target_directory/"; done
}
copy_package @bpmn-io/form-js dist/form-viewer.umd.js dist/assets/form-js.css
copy_package bpmn-js dist/bpmn-navigated-viewer.production.min.js dist/assets/diagram-js.css dist/assets/bpmn-js.css
copy_package htm dist/htm.mjs
copy_package leaflet dist/leaflet.js dist/leaflet.css
copy_package preact dist/preact.mjs
copy_package topojson-client dist/topojson-client.min.js
copy_package uplot dist/uPlot.iife.min.js dist/uPlot.min.css
copy_package world-atlas countries-50m.json
# Browsers cannot resolve a bare module name.
sed 's#from"preact"#from"./preact.mjs"#' node_modules/preact/hooks/dist/hooks.mjs >$lib/preact/hooks.mjs
# Type declarations, so that tsc uses the packages' types instead of checking the bundles.
echo "export { default } from 'htm';" >$lib/htm/htm.d.mts
echo "export * from 'preact';" >$lib/preact/preact.d.mts
echo "export * from 'preact/hooks';" >$lib/preact/hooks.d.mts

// The globals that loadLibrary defines.
declare const BpmnJS: typeof import('bpmn-js/lib/NavigatedViewer').default;
declare const FormViewer: typeof import('@bpmn-io/form-js');
declare const L: typeof import('leaflet');
declare const topojson: typeof import('topojson-client');
declare const uPlot: typeof import('uplot');

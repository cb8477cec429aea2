"""Convert a trained Keras file to ONNX: python export/export_onnx.py model.keras model.onnx"""

import argparse

from paraaf_keras import InputError, export_onnx

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="the model.keras file that training wrote")
parser.add_argument("out", help="the ONNX file to write")
arguments = parser.parse_args()
try:
    export_onnx(arguments.model, arguments.out)
except InputError as error:
    parser.error(str(error))

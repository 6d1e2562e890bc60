"""The table of models, and the layout of a model's folder in the cache.

model.pte          for xgr and ExecuTorch
model.onnx         for ONNX Runtime and OpenVINO
model.mnn          for MNN
model.tflite       for LiteRT
model.int8.onnx    for ONNX Runtime, by its own quantiser
model.int8.xml     for OpenVINO, by its own quantiser, with model.int8.bin
model.ncnn.param   for ncnn, with model.ncnn.bin
input_<i>.npy      the call that is checked and timed
expected_<i>.npy   PyTorch's outputs; for a quantised model, those of its quantised reference
unquantised_<i>.npy  PyTorch's outputs before quantising, for peers that quantise in their own way
reference.json     written last, so it marks a finished export; holds `rounding_noise` for a quantised model
"""

from dataclasses import dataclass
from pathlib import Path

from bench.paths import CACHE

PTE = "model.pte"
ONNX = "model.onnx"
NCNN = "model.ncnn.param"
MNN = "model.mnn"
LITERT = "model.tflite"
ONNX_INT8 = "model.int8.onnx"
OPENVINO_INT8 = "model.int8.xml"

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    recipe: str  # `module.function` under bench.export; it takes this entry and fills its folder
    files: tuple[str, ...] = (PTE,)  # a contender takes part if its file is among these
    method: str = "forward"
    quantised: bool = False
    for_mlx: bool = False  # exported for the MLX delegate
    whole_graph: bool = False  # exported for NativeBackend, which ExecuTorch runs only with the plug-in
    held_input: int | None = None  # one that a real caller would hold
    llm_kernels: bool = False  # whether ExecuTorch needs its `llama::` operators

    @property
    def folder(self) -> Path:
        return CACHE / "models" / self.name

    @property
    def reference_file(self) -> Path:
        return self.folder / "reference.json"

    def missing_files(self) -> list[str]:
        """Those that an export has to write: all of them, unless one has finished before."""
        is_finished = self.reference_file.exists()
        return [name for name in self.files if not (is_finished and (self.folder / name).exists())]

    def arrays(self, stem: str) -> list[Path]:
        """The files `<stem>_<i>.npy`, by position."""
        count = len(list(self.folder.glob(f"{stem}_*.npy")))
        return [self.folder / f"{stem}_{i}.npy" for i in range(count)]


_COMMON = (PTE, ONNX, MNN, LITERT)
_INT8 = (PTE, ONNX_INT8, OPENVINO_INT8)
_FAMILIES = {
    "vocoder": "Vocoder",
    "experts": "Mixture of experts, one token",
    "video": "Video, 3-D convolutions",
    "recommender": "Recommender, 256 users",
    "state_space": "State-space block, 16 steps",
    "lstm": "LSTM, 32 steps",
    "super_resolution": "Super-resolution",
    "unet": "U-Net",
}
# MNN's converter crashes on the LSTM, and LiteRT's on the video model.
_FEWER_FILES = {"lstm": (PTE, ONNX, LITERT), "video": (PTE, ONNX, MNN)}
_ROUTED = {"cnn": "Small CNN", "prefill": "Two blocks, 64 tokens", "token": "Two blocks, one token"}
_FLOAT_ROUTES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16"}
_ROUTES = {**_FLOAT_ROUTES, "int8": "int8 weights", "int4": "4-bit weights", "8da4w": "dynamic int8 by 4 bits"}

_TABLE = (
    Model("mobilenet_v2", "MobileNetV2", "vision.mobilenet_v2", (*_COMMON, NCNN)),
    Model("mobilenet_v3_small", "MobileNetV3-Small", "vision.mobilenet_v3_small", (*_COMMON, NCNN)),
    Model("resnet18", "ResNet-18", "vision.resnet18", (*_COMMON, NCNN)),
    Model("resnet50", "ResNet-50", "vision.resnet50", (*_COMMON, NCNN)),
    Model("minilm", "MiniLM-L6, 128 tokens", "text.minilm", _COMMON),
    Model("minilm_dynamic", "MiniLM-L6, 48 of up to 256 tokens", "text.minilm_dynamic", _COMMON),
    Model("vit", "ViT-B/16", "vision.vit", _COMMON),
    Model("whisper_encoder", "Whisper-tiny encoder", "speech.whisper_encoder", _COMMON),
    Model("mobilenet_v2_int8", "MobileNetV2, static int8", "vision.mobilenet_v2", _INT8, quantised=True),
    Model("resnet50_int8", "ResNet-50, static int8", "vision.resnet50", _INT8, quantised=True),
    Model("minilm_int8", "MiniLM-L6, dynamic int8", "text.minilm", _INT8, quantised=True),
    Model(
        "whisper_decoder",
        "Whisper-tiny decoder, one token",
        "speech.whisper_decoder",
        method="text_decoder",
        held_input=1,
    ),
    Model("smollm2_int4", "SmolLM2-135M, 4-bit, prefill of 128", "language.smollm2", quantised=True, llm_kernels=True),
    Model("resnet18_mlx", "ResNet-18, for MLX", "vision.resnet18", for_mlx=True),
    Model("minilm_mlx", "MiniLM-L6, 128 tokens, for MLX", "text.minilm", for_mlx=True),
    Model("minilm_native", "MiniLM-L6, 128 tokens, for NativeBackend", "text.minilm", whole_graph=True),
    Model(
        "whisper_encoder_native", "Whisper-tiny encoder, for NativeBackend", "speech.whisper_encoder", whole_graph=True
    ),
    Model("small_layers", "30 small linear layers", "synthetic.small_layers"),
    # These show whether the gains carry over to other architectures, sizes and batches.
    Model("distilbert", "DistilBERT, 64 tokens", "text.distilbert", _COMMON),
    Model("dinov2", "DINOv2-small, 257 tokens", "vision.dinov2", _COMMON),
    Model("convnext", "ConvNeXt-Tiny", "vision.convnext", _COMMON),
    Model("efficientnet", "EfficientNet-B0, 4 images of 160", "vision.efficientnet", _COMMON),
    Model("googlenet", "GoogLeNet, 4 images of 192", "vision.googlenet", _COMMON),
    Model("regnet", "RegNetY-800MF, 4 images of 128", "vision.regnet", _COMMON),
    *(Model(name, title, f"families.{name}", _FEWER_FILES.get(name, _COMMON)) for name, title in _FAMILIES.items()),
    *(
        Model(f"{name}_{route}", f"{title}, {words}", "routes.routed")
        for name, title in _ROUTED.items()
        for route, words in _ROUTES.items()
        if name != "cnn" or route in _FLOAT_ROUTES
    ),
)
MODELS = {model.name: model for model in _TABLE}

# These are generated with, and have no single call to compare.
LARGE_CONTEXT = 8192
LARGE = Model("large_int4", "1B parameters, 4-bit", "kinds.large")
SMOLLM2_FOR_MLX = Model("smollm2_mlx", "SmolLM2-135M, 4-bit, for MLX", "language.smollm2_for_mlx", for_mlx=True)
KINDS = (
    Model("small_qwen3", "Qwen3", "kinds.qwen3"),
    Model("small_gemma3", "Gemma 3 (sliding window)", "kinds.gemma3"),
    Model("small_qwen3_5", "Qwen3.5 (linear attention)", "kinds.qwen3_5"),
    Model("small_experts", "Mixture of experts", "kinds.experts"),
)

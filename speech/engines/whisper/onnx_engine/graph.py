"""The layers that Whisper's encoder and decoder have in common."""

from ...onnx.graph import Graph
from ..checkpoint import Checkpoint


class WhisperGraph(Graph[Checkpoint]):
    def queries_keys_values(self, x: str, layer: str) -> list[str]:
        x = self.norm(x, f"{layer}.self_attn_layer_norm")
        joined = self.linear(x, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        return self.ops(3, "Split", joined, axis=-1, num_outputs=3)

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self.op("Gelu", self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        return self.op("Add", x, self.linear(hidden, f"{layer}.fc2"))

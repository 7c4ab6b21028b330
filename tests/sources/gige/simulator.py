"""Aravis's simulated GigE Vision camera, over moving cloth. It obeys a line of JSON at a time, and answers each.

PyGObject frees a fill pattern's callback too soon, so this calls the library through ctypes.
"""

import ctypes
import json
import socket
import sys
import tempfile
from ctypes import c_char_p, c_double, c_uint32, c_void_p

import numpy as np

from edge_inspect.simulation.cloth import Fabric

WIDTH, HEIGHT, LENGTH = 320, 240, 6000
RIGHT_EXPOSURE_US = 4000
TINT = {"R": 1.2, "G": 1.0, "B": 0.6}
REGISTERS = {
    **{"width": 0x100, "height": 0x104, "gain": 0x110, "gain_auto": 0x114, "sensor_height": 0x118},
    **{"sensor_width": 0x11C, "exposure": 0x120, "format": 0x128, "x": 0x130, "y": 0x134, "trigger": 0x300},
    **{"exposure_auto": 0x400, "line_scan": 0x404, "red": 0x410, "blue": 0x414},
}
# From GenICam's naming convention, apart from the product's table.
FORMATS = {
    **{"Mono8": 0x01080001, "Mono10": 0x01100003, "Mono12": 0x01100005, "Mono16": 0x01100007, "RGB8": 0x02180014},
    **{"BayerGR8": 0x01080008, "BayerRG8": 0x01080009, "BayerGB10": 0x0110000E, "BayerBG12": 0x01100013},
    **{"BayerRG16": 0x0110002F, "Mono12Packed": 0x010C0006, "YUV422Packed": 0x0210001F},
}

aravis, gobject = ctypes.CDLL("libaravis-0.8.so.0"), ctypes.CDLL("libgobject-2.0.so.0")
for function in "fake_camera_new", "gv_fake_camera_new_full", "gv_fake_camera_get_fake_camera", "buffer_get_data":
    getattr(aravis, f"arv_{function}").restype = c_void_p
aravis.arv_fake_camera_get_genicam_xml.restype = c_char_p


def register(name, address, index=""):
    return (
        f'<IntReg Name="{name}"><Address>{address}</Address>{index}<Length>4</Length><AccessMode>RW</AccessMode>'
        "<pPort>Device</pPort><Sign>Unsigned</Sign><Endianess>BigEndian</Endianess></IntReg>"
    )


def enumeration(name, entries, holder):
    listed = "".join(f'<EnumEntry Name="{key}"><Value>{value}</Value></EnumEntry>' for key, value in entries.items())
    return f'<Enumeration Name="{name}">{listed}<pValue>{holder}</pValue></Enumeration>'


def description(formats, automatic):
    """The simulator's own, with features that real cameras have."""
    own = aravis.arv_fake_camera_get_genicam_xml(c_void_p(aravis.arv_fake_camera_new(b"0")), None).decode()
    own = own.replace('Enumeration Name="PixelFormat"', 'Enumeration Name="UnusedFormat"')
    added = [
        enumeration("PixelFormat", {name: FORMATS[name] for name in formats}, "PixelFormatRegister"),
        enumeration("DeviceScanType", {"Areascan": 0, "Linescan": 1}, "ScanRegister"),
        register("ScanRegister", REGISTERS["line_scan"]),
        enumeration("BalanceRatioSelector", {"Red": 0, "Blue": 1}, "Colour"),
        '<Integer Name="Colour"><Value>0</Value></Integer>',
        '<Float Name="BalanceRatio"><pValue>Sixtyfourths</pValue><Min>0.25</Min><Max>4</Max></Float>',
        '<Converter Name="Sixtyfourths"><FormulaTo>FROM * 64</FormulaTo><FormulaFrom>TO / 64.0</FormulaFrom>',
        "<pValue>BalanceRegister</pValue></Converter>",
        register("BalanceRegister", REGISTERS["red"], '<pIndex Offset="4">Colour</pIndex>'),
    ]
    if automatic:
        added += [enumeration("ExposureAuto", {"Off": 0, "Continuous": 1}, "AutoRegister")]
        added += [register("AutoRegister", REGISTERS["exposure_auto"])]
    else:
        own = own.replace('Enumeration Name="GainAuto"', 'Enumeration Name="UnusedAuto"')
    return own.replace("</RegisterDescription>", "".join(added) + "</RegisterDescription>")


class Camera:
    def __init__(self, formats=tuple(FORMATS), automatic=False, step_px=24, numbered=False, **registers):
        self.step_px, self.numbered, self.frames, self.losses = step_px, numbered, 0, []
        self._cloth = Fabric(WIDTH, seed=1).rows(0, LENGTH)
        self._random, self._position = np.random.default_rng(0), 0
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(description(formats, automatic))
            file.flush()
            self._network = c_void_p(aravis.arv_gv_fake_camera_new_full(b"127.0.0.1", b"GV01", file.name.encode()))
        assert aravis.arv_gv_fake_camera_is_running(self._network)
        self._camera = c_void_p(aravis.arv_gv_fake_camera_get_fake_camera(self._network))
        self._callback = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint32, c_uint32, c_uint32)(self._fill)
        aravis.arv_fake_camera_set_fill_pattern(self._camera, self._callback, None)
        usual = {"sensor_width": WIDTH, "sensor_height": HEIGHT, "width": 64, "height": 64, "red": 64, "blue": 64}
        self.set(**usual | {"exposure": RIGHT_EXPOSURE_US} | registers)

    def set(self, **registers):
        for name, value in registers.items():
            aravis.arv_fake_camera_write_register(self._camera, REGISTERS[name], FORMATS.get(value, value))

    def get(self):
        values, value = {}, c_uint32()
        for name, address in REGISTERS.items():
            aravis.arv_fake_camera_read_register(self._camera, address, ctypes.byref(value))
            values[name] = value.value
        return values | {"format": next(name for name, code in FORMATS.items() if code == values["format"])}

    def move(self, step_px):
        self.step_px = step_px

    def lose(self, share, frames=10**9, after=0, step_px=None):
        """This share of the packets, `after` some more frames. Meanwhile the cloth may move at another speed."""
        first = self.frames + after + 1
        self.losses.insert(0, (range(first, first + frames), share, step_px))

    def _fill(self, buffer, _, exposure_us, gain, code):
        self.frames += 1
        share, step_px = next((loss for frames, *loss in self.losses if self.frames in frames), (0, None))
        self._position += step_px or self.step_px
        gobject.g_object_set(self._network, b"gvsp-lost-ratio", c_double(share), None)
        now = self.get()
        if now["exposure_auto"]:
            self.set(exposure=RIGHT_EXPOSURE_US)
        rows = (self._position + np.arange(now["height"])) % LENGTH
        light = self._cloth[rows, : now["width"]] * (exposure_us / RIGHT_EXPOSURE_US * (1 + gain / 10))
        data = encode(light + 1.5 * self._random.standard_normal(light.shape, np.float32), now["format"])
        if self.numbered:
            data = self.frames.to_bytes(4) + data[4:]
        ctypes.memmove(aravis.arv_buffer_get_data(c_void_p(buffer), None), data, len(data))


def encode(light, name):
    layout = name.rstrip("0123456789")
    bits = int(name.removeprefix(layout))
    if layout == "RGB":
        light = light[..., None] * [TINT[colour] for colour in "RGB"]
    elif layout != "Mono":
        second_row = {"GR": "BG", "RG": "GB", "GB": "RG", "BG": "GR"}[layout[-2:]]
        cell = [[TINT[colour] for colour in row] for row in (layout[-2:], second_row)]
        light = light * np.tile(cell, (light.shape[0] // 2, light.shape[1] // 2))
    return (np.clip(light, 0, 255) * 2 ** (bits - 8)).astype("u1" if bits == 8 else "<u2").tobytes()


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "it needs a network namespace of its own"
    camera = Camera(**json.loads(sys.argv[1]))
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(camera, method)(**arguments)), flush=True)

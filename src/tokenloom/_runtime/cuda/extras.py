"""A batch's attributes, which stay on the GPU until they are asked for."""

from typing import Any

from tokenloom._arrays.batch import Extras
from tokenloom._runtime.cuda.device import Device


class LazyExtras:
    """Has the fields of Extras, and copies each on first use: that takes longer than making it."""

    def __init__(self, device: Device, on_device: Extras) -> None:
        self.on_device = on_device
        self._device = device
        self._written = device.stream().record()

    def __getattr__(self, name: str) -> Any:
        if name not in Extras._fields:
            raise AttributeError(name)
        array = getattr(self.on_device, name)
        if array is not None:
            with self._device.current():
                self._device.stream().wait_event(self._written)
                array = array.get()
        setattr(self, name, array)
        return array

    def __reduce__(self) -> Any:
        return Extras(*(getattr(self, name) for name in Extras._fields)).__reduce_ex__(2)

"""Modbus TCP and RTU, for a PLC. Only `server` needs pymodbus."""

/* opsieve's `pipe:` protocol on a board: the link, and the handlers that report a fault. This is the part to copy. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Semihosting lends the board the standard input and output of QEMU. A UART would do as well. */
#define OPSIEVE_READ(buffer, bytes) (fread(buffer, 1, bytes, stdin) == (bytes))
#define OPSIEVE_WRITE(buffer, bytes) ((size_t)write(1, buffer, bytes) == (bytes))
#define OPSIEVE_MAX_KIB 256 /* what the link carries in well under --timeout */
#include "opsieve_driver.h" /* from `opsieve header` */

void initialise_monitor_handles(void);

int main(void) {
    initialise_monitor_handles();
    return opsieve_serve(&opsieve_runtime);
}

/* The Configurable Fault Status Register, and its bits. */
#define CFSR (*(volatile uint32_t *)0xE000ED28)
enum { IACCVIOL = 1 << 0, DACCVIOL = 1 << 1, MSTKERR = 1 << 4, BUS_FAULTS = 0xFF << 8 };
enum { UNDEFINSTR = 1 << 16, INVSTATE = 1 << 17, UNALIGNED = 1 << 24, DIVBYZERO = 1 << 25 };

static const struct {
    uint32_t bits;
    opsieve_fault fault;
    const char *text;
} CAUSES[] = {
    {MSTKERR, OPSIEVE_OTHER_FAULT, "HardFault: stack overflow"},
    {DACCVIOL | BUS_FAULTS, OPSIEVE_BAD_ACCESS, "HardFault: access to a bad address"},
    {IACCVIOL | INVSTATE, OPSIEVE_BAD_ACCESS, "HardFault: jump to a bad address"},
    {UNALIGNED, OPSIEVE_OTHER_FAULT, "HardFault: unaligned access"},
    {DIVBYZERO, OPSIEVE_OTHER_FAULT, "HardFault: division by zero"},
    {UNDEFINSTR, OPSIEVE_OTHER_FAULT, "HardFault: undefined instruction"},
    {0, OPSIEVE_OTHER_FAULT, "HardFault"},
};

/* What the core pushes when it takes an exception. */
typedef struct {
    uint32_t r0, r1, r2, r3, r12, lr, pc, xpsr;
} Stacked;

/* A return address has the Thumb bit set, and points past the call. */
static uintptr_t call_before(uintptr_t address) { return address - 2; }

extern const char code_start[], code_end[]; /* board.ld */
extern const uint32_t stack_top[];

/* Whether it points just past a BL or a BLX. */
static bool is_return_address(uintptr_t word) {
    if (!(word & 1) || word < (uintptr_t)code_start + 4 || word > (uintptr_t)code_end) return false;
    const uint16_t *next = (const uint16_t *)(word - 1);
    return ((next[-2] & 0xF800) == 0xF000 && (next[-1] & 0xD000) == 0xD000) || (next[-1] & 0xFF87) == 0x4780;
}

/* It places a fault in a function such as memset, which may have pushed lr to use it for data. */
static uintptr_t caller_of(const Stacked *stacked) {
    if (is_return_address(stacked->lr)) return call_before(stacked->lr);
    for (const uint32_t *word = (const uint32_t *)(stacked + 1); word < stack_top; word++)
        if (is_return_address(*word)) return call_before(*word);
    return 0;
}

/* A real board resets itself here, with NVIC_SystemReset(). */
static __attribute__((noreturn)) void stop(opsieve_fault fault, const char *text, uintptr_t pc, uintptr_t caller) {
    opsieve_report_fault(fault, text, pc, caller);
    _exit(1);
}

__attribute__((used)) static void report_hard_fault(const Stacked *stacked) {
    size_t i = 0;
    while (CAUSES[i].bits && !(CFSR & CAUSES[i].bits)) i++;
    bool was_pushed = !(CFSR & MSTKERR);
    stop(CAUSES[i].fault, CAUSES[i].text, was_pushed ? stacked->pc : 0, was_pushed ? caller_of(stacked) : 0);
}

/* The stack may be what failed, so this leaves it. Under an RTOS, the registers are on the process stack, psp. */
__attribute__((naked)) void hard_fault(void) {
    __asm volatile("mrs r0, msp\n ldr r1, =fault_stack_top\n mov sp, r1\n b report_hard_fault");
}

/* The C library's own would exit with a status, which reads as a refusal. */
void abort(void) { stop(OPSIEVE_ABORT, "abort() was called", call_before((uintptr_t)__builtin_return_address(0)), 0); }

void __assert_func(const char *file, int line, const char *function, const char *condition) {
    static char text[300];
    snprintf(text, sizeof text, "%s:%d: %s: Assertion `%s' failed.", file, line, function, condition);
    stop(OPSIEVE_ABORT, text, call_before((uintptr_t)__builtin_return_address(0)), 0);
}
